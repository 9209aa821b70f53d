//! `io.orcsieve.LocalFiles`.

use std::{io::Write, sync::Mutex};

use jni::objects::JByteArray;
use orcsieve::{
    Error,
    storage::{FileSystem, LocalFileSystem, Upload},
};

use crate::{
    guard::{invalid, natives},
    handle::{Handle, exclusive},
    storage::write_entry,
    wire::{self, Reader, Writer},
};

/// It is `None` once it has been committed.
type LocalUpload = Mutex<Option<Box<dyn Upload>>>;

const COMMITTED: &str = "the file has been committed";

natives! {
    fn localFile(env, _, path: JByteArray<'local>) -> JByteArray<'local> {
        let file = LocalFileSystem::default().file(&wire::text(env, &path)?)?;
        Writer::default().list(file.as_slice(), write_entry).to_java(env)
    }

    fn localCreate(env, _, path: JByteArray<'local>) -> Handle {
        let upload = LocalFileSystem::default().create(&wire::text(env, &path)?)?;
        Ok(Handle::new(LocalUpload::new(Some(upload))))
    }

    fn localWrite(env, _, upload: Handle, bytes: JByteArray<'local>) -> () {
        let mut upload = exclusive(upload.get::<LocalUpload>()?, "file")?;
        let upload = upload.as_mut().ok_or_else(|| invalid(COMMITTED))?;
        Ok(upload.write_all(&env.convert_byte_array(&bytes)?).map_err(Error::from)?)
    }

    fn localCommit(_, _, upload: Handle) -> () {
        let upload = exclusive(upload.get::<LocalUpload>()?, "file")?.take();
        Ok(upload.ok_or_else(|| invalid(COMMITTED))?.commit()?)
    }

    fn localShareLike(env, _, message: JByteArray<'local>) -> () {
        let (mut input, disk) = (Reader::new(env, &message)?, LocalFileSystem::default());
        let (path, files) = (input.text()?, input.list(|input| Ok(disk.file(&input.text()?)?))?);
        // Nothing says any more who could read a file that is gone.
        match files.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() {
            Some(files) => Ok(disk.share_like(&path, &files)?),
            None => Ok(()),
        }
    }

    fn localDelete(env, _, path: JByteArray<'local>) -> () {
        Ok(LocalFileSystem::default().delete(&wire::text(env, &path)?)?)
    }
}
