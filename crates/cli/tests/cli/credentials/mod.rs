//! Whose name the requests go out in, against a mock of the stores and their token servers.

mod aws;
mod azure;
mod google;
mod mock;
