//! SQL filters whose lists come from an `io.orcsieve.ListSource`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jni::objects::JByteArray;
use orcsieve::{Error, Predicate};
use orcsieve_sql::SqlFilter;

use crate::{
    filter::Context,
    guard::{Result, natives},
    handle::Handle,
    host, wire,
};

/// The planner has a thread of its own, which may not call Java. It leaves the path of a list that
/// it lacks here and fails; the calling thread fetches the list and plans again.
#[derive(Default)]
struct Mailbox {
    wanted: Option<String>,
    fetched: Option<(String, Vec<u8>)>,
}

pub struct Sql {
    filter: SqlFilter,
    mailbox: Arc<Mutex<Mailbox>>,
    /// Held while planning, so that tasks which start together fetch each list once.
    planning: Mutex<()>,
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sql {
    /// `source` is the position of this filter's `ListSource` in the context's.
    pub fn plan(&self, context: &Context, source: i32) -> Result<Predicate> {
        let _planning = lock(&self.planning);
        loop {
            let planned = self.filter.to_predicate(context.schema);
            let Some(path) = lock(&self.mailbox).wanted.take() else { return Ok(planned?) };
            let list = host::read_list(context.env, context.class, context.lists, source, &path)?;
            lock(&self.mailbox).fetched = Some((path, list));
        }
    }
}

natives! {
    fn sqlParse(env, _, text: JByteArray<'local>, has_lists: bool) -> Handle {
        let mut filter = SqlFilter::parse(&wire::text(env, &text)?)?;
        let mailbox = Arc::<Mutex<Mailbox>>::default();
        if has_lists {
            let shared = mailbox.clone();
            filter = filter.with_list_reader(move |path| {
                let mut mailbox = lock(&shared);
                let fetched = mailbox.fetched.take_if(|(fetched_path, _)| fetched_path == path);
                fetched.map(|(_, list)| list).ok_or_else(|| {
                    mailbox.wanted = Some(path.into());
                    Error::invalid("not fetched yet")
                })
            });
        }
        Ok(Handle::new(Sql { filter, mailbox, planning: Mutex::default() }))
    }
}
