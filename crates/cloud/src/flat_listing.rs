//! Listing all objects below a folder at once, where that beats listing folder by folder.
//!
//! The pages of a flat listing come one after another, but many folders can be listed at a time.

use futures::{Stream, TryStreamExt};
use object_store::{ObjectMeta, Result, path::Path};

/// Two pages, which are enough to tell how full the folders are.
const TRIAL_OBJECTS: usize = 2000;

/// With more, a request for each folder brings a fair part of a page.
const MAX_OBJECTS_PER_FOLDER: usize = 100;

/// All `objects` below `top`, or `None` once they turn out to be many, in well-filled folders.
pub(crate) async fn if_cheaper(
    mut objects: impl Stream<Item = Result<ObjectMeta>> + Unpin,
    top: &Path,
) -> Result<Option<Vec<ObjectMeta>>> {
    let (mut all, mut folders) = (Vec::<ObjectMeta>::new(), 0);
    while let Some(object) = objects.try_next().await? {
        let folder = folder_of(&object);
        folders += usize::from(all.last().is_none_or(|last| folder_of(last) != folder));
        let is_deeper = folder != top.as_ref();
        all.push(object);
        if all.len() == TRIAL_OBJECTS && is_deeper && all.len() > folders * MAX_OBJECTS_PER_FOLDER {
            return Ok(None);
        }
    }
    Ok(Some(all))
}

fn folder_of(object: &ObjectMeta) -> &str {
    object.location.as_ref().rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use futures::{executor::block_on, stream};

    use super::*;

    #[test]
    fn only_many_objects_in_well_filled_folders_are_given_up() {
        let listed = |count: usize, key: fn(usize) -> String| {
            let object = |number| {
                let (location, last_modified) = (key(number).into(), Default::default());
                Ok(ObjectMeta { location, last_modified, size: 1, e_tag: None, version: None })
            };
            block_on(if_cheaper(stream::iter((0..count).map(object)), &"t".into()))
                .unwrap()
                .map(|all| all.len())
        };
        assert_eq!(listed(5000, |number| format!("t/{number}")), Some(5000));
        assert_eq!(listed(5000, |number| format!("t/{}/{number}", number / 4)), Some(5000));
        assert_eq!(listed(1500, |number| format!("t/{}/{number}", number / 500)), Some(1500));
        assert_eq!(listed(5000, |number| format!("t/{}/{number}", number / 500)), None);
    }
}
