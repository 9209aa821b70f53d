//! `io.orcsieve.OrcFile`.

use std::sync::{Arc, Mutex};

use jni::{
    objects::{JByteArray, JObject},
    sys::{jint, jlong},
};
use orcsieve::OrcFile;

use crate::{
    guard::{internal, invalid, natives},
    handle::{Handle, exclusive},
    host::with_host,
    relay::{Inbox, Relay},
    storage::{GIVEN_STORAGE, JavaSource, throw_if_held},
    types::write_schema,
    wire::{self, Reader, Writer},
};

pub struct File {
    pub orc: OrcFile,
    /// Whether reading it calls Java.
    pub is_hosted: bool,
    /// That of its relay, until Java takes it.
    inbox: Mutex<Option<Inbox>>,
}

natives! {
    fn fileOpen(
        env, class,
        name: JByteArray<'local>, size: jlong, host: JObject<'local>, is_cheap: jint, concurrency: jint
    ) -> Handle {
        let (name, is_hosted) = (wire::text(env, &name)?, !host.is_null());
        let size_bytes = size.try_into().map_err(|_| invalid(format!("{name}: its length is {size}")))?;
        let (relay, inbox) = usize::try_from(concurrency).ok().filter(|&calls| calls > 1).map(Relay::new).unzip();
        let orc = if is_hosted {
            let has_cheap_requests = is_cheap == 1;
            let source = JavaSource { number: GIVEN_STORAGE, name, size_bytes, has_cheap_requests, relay };
            with_host(env, class, &host, || OrcFile::open(Arc::new(source)))?
        } else {
            OrcFile::open_path(name)?
        };
        Ok(Handle::new(File { orc, is_hosted, inbox: Mutex::new(inbox) }))
    }

    fn fileInbox(_, _, file: Handle) -> Handle {
        let inbox = exclusive(&file.get::<File>()?.inbox, "file")?.take();
        inbox.map(Handle::new).ok_or_else(|| internal("the file has no relay"))
    }

    fn fileRows(_, _, file: Handle) -> jlong {
        Ok(file.get::<File>()?.orc.rows().try_into().unwrap_or(jlong::MAX))
    }

    fn fileSchema(env, _, file: Handle, settings: JByteArray<'local>) -> JByteArray<'local> {
        let schema = file.get::<File>()?.orc.schema(&Reader::new(env, &settings)?.scan_settings()?)?;
        let mut output = Writer::default();
        write_schema(&mut output, &schema)?;
        output.to_java(env)
    }

    fn fileDescribe(env, class, file: Handle, host: JObject<'local>) -> JByteArray<'local> {
        let file = file.get::<File>()?;
        let layout = with_host(env, class, &host, || file.orc.describe().inspect_err(throw_if_held))?;
        Writer::default()
            .text(&layout.writer)
            .number(u8::from(layout.hybrid_calendar))
            .list(&layout.stripes, |to, stripe| {
                to.number(stripe.offset).number(stripe.size_bytes).number(stripe.rows)
            })
            .list(&layout.columns, |to, column| to.number(column.data_bytes))
            .to_java(env)
    }
}
