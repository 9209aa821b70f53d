//! `io.orcsieve.OrcFile`.

use std::sync::Arc;

use jni::{
    objects::{JByteArray, JObject},
    sys::{jint, jlong},
};
use orcsieve::OrcFile;

use crate::{
    guard::{invalid, natives},
    handle::Handle,
    host::with_host,
    storage::{GIVEN_STORAGE, JavaSource},
    types::write_schema,
    wire::{self, Reader, Writer},
};

pub struct File {
    pub orc: OrcFile,
    /// Whether reading it calls Java.
    pub is_hosted: bool,
}

natives! {
    fn fileOpen(
        env, class, name: JByteArray<'local>, size: jlong, host: JObject<'local>, is_cheap: jint
    ) -> Handle {
        let (name, is_hosted) = (wire::text(env, &name)?, !host.is_null());
        let size_bytes = size.try_into().map_err(|_| invalid(format!("{name}: its length is {size}")))?;
        let orc = if is_hosted {
            let has_cheap_requests = is_cheap == 1;
            let source = Arc::new(JavaSource { number: GIVEN_STORAGE, name, size_bytes, has_cheap_requests });
            with_host(env, class, &host, || OrcFile::open(source))?
        } else {
            OrcFile::open_path(name)?
        };
        Ok(Handle::new(File { orc, is_hosted }))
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
        let layout = with_host(env, class, &host, || file.orc.describe())?;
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
