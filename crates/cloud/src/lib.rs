//! Amazon S3, Google Cloud Storage and Azure Blob Storage as a [`FileSystem`] for orcsieve's tables.
//!
//! ```
//! use std::sync::Arc;
//!
//! use orcsieve::{ScanOptions, Table, TableOptions};
//! use orcsieve_cloud::CloudFileSystem;
//!
//! /// `path` is a URL such as `s3://warehouse/flows`, or a local path.
//! fn count_rows(path: &str) -> orcsieve::Result<usize> {
//!     let options = TableOptions::default().with_file_system(Arc::new(CloudFileSystem::from_env()));
//!     let scan = Table::open([path], &options)?.scan(&ScanOptions::default())?;
//!     scan.map(|batch| Ok(batch?.num_rows())).sum()
//! }
//! # use orcsieve::{OrcWriter, WriterOptions, arrow::array::{ArrayRef, Int32Array, RecordBatch}};
//! # let rows = RecordBatch::try_from_iter([("port", Arc::new(Int32Array::from(vec![80, 443])) as ArrayRef)])?;
//! # let path = std::env::temp_dir().join(format!("orcsieve-cloud-example-{}.orc", std::process::id()));
//! # let mut writer = OrcWriter::new(std::fs::File::create_new(&path)?, rows.schema(), &WriterOptions::default())?;
//! # writer.write(&rows)?;
//! # writer.finish()?;
//! # let counted = count_rows(&path.to_string_lossy());
//! # std::fs::remove_file(path)?;
//! # assert_eq!(counted?, 2);
//! # Ok::<(), orcsieve::Error>(())
//! ```

mod connections;
mod credentials;
mod flat_listing;
mod object;
mod options;
mod runtime;
mod stores;
mod upload;

use std::sync::Arc;

use object_store::{ObjectStore, ObjectStoreExt};
use orcsieve::{
    Error, Result,
    storage::{Entry, FileSystem, LocalFileSystem, Source, Upload},
};

use crate::{
    object::{MAX_REQUESTS, Object, entry, held_to},
    options::Options,
    runtime::{block_on, io_error},
    stores::{Stores, real_url, split_url},
    upload::NewObject,
};

/// Whether `path` has the form `scheme://...`, and so is not on the local disk.
///
/// Not promised: it is public only for orcsieve's command.
#[doc(hidden)]
pub fn is_url(path: &str) -> bool {
    split_url(path).is_some()
}

/// Reads `s3://`, `gs://` and `az://` URLs from their stores, and other paths from the local disk.
///
/// Calls block. The first use of a URL starts the threads that drive the network. Failed requests
/// are retried; a read returns all its bytes, from the object as it was listed, or an error. It writes only
/// a table's [index](orcsieve::index). A forked process needs one of its own.
#[derive(Debug)]
pub struct CloudFileSystem {
    stores: Stores,
    local: LocalFileSystem,
}

impl CloudFileSystem {
    /// Takes endpoints and credentials from the `AWS_*`, `GOOGLE_*` and `AZURE_*` environment
    /// variables, and from the files of those clouds' own tools, such as `~/.aws`, when a cloud is first
    /// used. A credential that is set and cannot be used is an error: no other is tried in its place.
    pub fn from_env() -> Self {
        Self { stores: Stores::default(), local: LocalFileSystem::default() }
    }

    /// As [`from_env`](Self::from_env), with `options` in place of the variables of the same names, in any letter
    /// case. If they hold any credential, none is taken from the environment. An option that is empty, or that
    /// a URL's store does not know, is an error when that URL is used.
    ///
    /// ```
    /// let options = [("aws_endpoint_url", "http://127.0.0.1:9000"), ("aws_skip_signature", "true")];
    /// let public = orcsieve_cloud::CloudFileSystem::from_options(options);
    /// ```
    pub fn from_options(options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        Self { stores: Stores::new(Options::new(options)), local: LocalFileSystem::default() }
    }
}

impl FileSystem for CloudFileSystem {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        let Some((store, key)) = self.stores.locate(path)? else { return self.local.file(path) };
        if key.is_root() || path.ends_with('/') {
            return Ok(None);
        }
        match block_on(store.head(&key))? {
            // Some tools mark a folder with an empty object of its name. A job's marker is empty too.
            Ok(meta)
                if meta.size == 0 && key.filename() != Some("_SUCCESS") && self.list(path)?.is_some() =>
            {
                Ok(None)
            }
            Ok(meta) => Ok(Some(with_real_url(entry(path.to_owned(), &meta)))),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            // A policy that grants `folder/*` does not grant the folder's own name.
            Err(object_store::Error::PermissionDenied { .. }) if matches!(self.list(path), Ok(Some(_))) => {
                Ok(None)
            }
            Err(error) => Err(Error::from(io_error(error)).at(path)),
        }
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        let Some((store, key)) = self.stores.locate(folder)? else { return self.local.list(folder) };
        let listing = block_on(store.list_with_delimiter(Some(&key)))?;
        let listing = listing.map_err(|error| Error::from(io_error(error)).at(folder))?;
        if listing.objects.is_empty() && listing.common_prefixes.is_empty() && !key.is_root() {
            return Ok(None);
        }
        let inside =
            |name: Option<&str>| format!("{}/{}", folder.trim_end_matches('/'), name.unwrap_or_default());
        let folders = listing.common_prefixes.iter().map(|prefix| {
            // The client drops a doubled slash, which would make a folder its own child.
            let doubled = || Error::new(orcsieve::ErrorKind::Unsupported, "a key in it has `//`").at(folder);
            (*prefix != key).then(|| Entry::folder(inside(prefix.filename()))).ok_or_else(doubled)
        });
        let files = listing.objects.iter().filter(|meta| meta.location != key);
        let files = files.map(|meta| Ok(entry(inside(meta.location.filename()), meta)));
        folders.chain(files).map(|entry| entry.map(with_real_url)).collect::<Result<_>>().map(Some)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        let Some((store, key)) = self.stores.locate(file.path())? else { return self.local.open(file) };
        Ok(Arc::new(Object { store, key, entry: held_to(file) }))
    }

    fn concurrency(&self) -> usize {
        MAX_REQUESTS
    }

    fn real_path(&self, folder: &str) -> Result<String> {
        real_url(folder).map_or_else(|| self.local.real_path(folder), Ok)
    }

    fn list_below(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        let Some((store, key)) = self.stores.locate(folder)? else { return Ok(None) };
        // A policy may allow only one level at a time, and one odd key fails the whole listing even in
        // a hidden folder. Going folder by folder then succeeds, or names the cause.
        let Ok(Some(objects)) = block_on(flat_listing::if_cheaper(store.list(Some(&key)), &key))? else {
            return Ok(None);
        };
        let mut files = Vec::with_capacity(objects.len());
        for meta in objects.iter().filter(|meta| meta.location != key) {
            let Some(parts) = meta.location.prefix_match(&key) else { continue };
            let mut path = folder.trim_end_matches('/').to_owned();
            for part in parts {
                path.extend(["/", part.as_ref()]);
            }
            files.push(with_real_url(entry(path, meta)));
        }
        Ok(Some(files))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let Some((store, key)) = self.stores.locate(path)? else { return self.local.create(path) };
        Ok(Box::new(NewObject::new(store, key, path)))
    }

    /// In a store, the bucket's policy decides.
    fn share_like(&self, path: &str, files: &[&Entry]) -> Result<()> {
        if is_url(path) { Ok(()) } else { self.local.share_like(path, files) }
    }

    fn delete(&self, path: &str) -> Result<()> {
        let Some((store, key)) = self.stores.locate(path)? else { return self.local.delete(path) };
        match block_on(store.delete(&key))? {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(Error::from(io_error(error)).at(path)),
        }
    }
}

fn with_real_url(entry: Entry) -> Entry {
    match real_url(entry.path()) {
        Some(url) if url != entry.path() => entry.with_real_path(url),
        _ => entry,
    }
}
