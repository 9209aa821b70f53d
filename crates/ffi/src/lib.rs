//! The C ABI. The comments on exported items become `include/orcsieve.h`.
//!
//! A pointer to one value arrives as an `Option` of a reference or a box, so null is `None`. An export
//! is `unsafe` when it also takes strings, arrays, callbacks or Arrow structures. "The header's
//! rules" in safety comments are those of `preamble.h`, which every caller accepts.
#![expect(non_camel_case_types, reason = "the types have their C names")]

mod arguments;
mod arrow;
mod bytes;
mod callback;
mod file;
mod file_system;
#[cfg(test)]
mod header;
mod index;
mod options;
mod plan;
mod predicate;
mod sampler;
mod scan;
mod status;
mod stream;
mod table;
mod task;
mod writer;

/// The version of the library that is loaded, in the form of ORCSIEVE_VERSION. A library serves every
/// program built against its own header or an older one.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_version() -> u32 {
    let parts =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    parts.iter().fold(0, |number, part| number * 1000 + part.parse().unwrap_or(0))
}
