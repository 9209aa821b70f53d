//! The protobuf messages of a segment.

use bytes::Bytes;
use prost::Message;

/// Unsigned numbers. Plane `n` is a zstd frame with byte `n` of each, and missing planes are zero.
#[derive(Clone, Message)]
pub(in crate::index) struct Numbers {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub planes: Vec<Bytes>,
}

/// Keys in ascending order.
#[derive(Clone, Message)]
pub(in crate::index) struct Keys {
    /// Of number keys: the first, and each one's distance from the one before.
    #[prost(uint64, tag = "1")]
    pub first: u64,
    #[prost(message, required, tag = "2")]
    pub gaps: Numbers,
    /// Of byte keys: how many bytes each shares with the one before, how many follow, and those bytes.
    #[prost(message, required, tag = "3")]
    pub shared_lengths: Numbers,
    #[prost(message, required, tag = "4")]
    pub rest_lengths: Numbers,
    #[prost(bytes = "bytes", tag = "5")]
    pub rests: Bytes,
}

#[derive(Message)]
pub(super) struct Block {
    #[prost(uint64, tag = "1")]
    pub count: u64,
    #[prost(message, required, tag = "2")]
    pub keys: Keys,
    #[prost(message, required, tag = "3")]
    pub places: Numbers,
}

/// Frames that follow one another: the blocks of a page, or the pages of a section.
#[derive(Clone, Message)]
pub(in crate::index) struct Directory {
    #[prost(uint64, tag = "1")]
    pub count: u64,
    #[prost(uint64, tag = "2")]
    pub first_offset: u64,
    /// The first key of each, and then the last key of the last.
    #[prost(message, required, tag = "3")]
    pub keys: Keys,
    #[prost(message, required, tag = "4")]
    pub lengths: Numbers,
    #[prost(message, required, tag = "5")]
    pub entries: Numbers,
}

#[derive(Message)]
pub(super) struct Section {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint32, tag = "2")]
    pub parameter: u32,
    #[prost(message, required, tag = "3")]
    pub root: Directory,
}

#[derive(Message)]
pub(super) struct File {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(uint64, tag = "2")]
    pub size_bytes: u64,
    #[prost(fixed64, optional, tag = "3")]
    pub tag_hash: Option<u64>,
    #[prost(sint64, optional, tag = "4")]
    pub changed_seconds: Option<i64>,
    #[prost(uint64, tag = "5")]
    pub rows: u64,
    #[prost(uint32, tag = "6")]
    pub row_groups: u32,
    #[prost(uint64, tag = "7")]
    pub outline: u64,
    #[prost(uint64, tag = "8")]
    pub scan_bytes: u64,
}

#[derive(Message)]
pub(super) struct Footer {
    #[prost(string, tag = "1")]
    pub column: String,
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub outlines: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = "3")]
    pub files: Vec<File>,
    #[prost(message, repeated, tag = "4")]
    pub sections: Vec<Section>,
}
