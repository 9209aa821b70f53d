//! Native objects that Java holds by address.

use std::{
    any::Any,
    sync::{Mutex, MutexGuard, TryLockError},
};

use jni::{objects::JObject, sys::jlong};

use crate::{
    guard::{Result, internal, invalid, natives},
    host::with_host,
};

type Object = Box<dyn Any + Send + Sync>;

/// An address from [`Handle::new`], or 0. `io.orcsieve.Handle` frees it once, and never while a call
/// that was given it is running.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(pub jlong);

impl Handle {
    pub fn new(object: impl Any + Send + Sync) -> Self {
        let object: Box<Object> = Box::new(Box::new(object));
        Self(Box::into_raw(object) as jlong)
    }

    pub fn get<T: Any>(&self) -> Result<&T> {
        // SAFETY: Java keeps the object alive for the length of this call, and only shares it.
        let object = unsafe { (self.0 as *const Object).as_ref() };
        object.and_then(|object| object.downcast_ref()).ok_or_else(|| internal("a handle of the wrong type"))
    }
}

/// The state of an object that takes one call at a time.
pub fn exclusive<'a, T>(state: &'a Mutex<T>, name: &str) -> Result<MutexGuard<'a, T>> {
    state.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => invalid(format!("the {name} is in another call; it takes one at a time")),
        TryLockError::Poisoned(_) => internal(format!("the {name} has already failed")),
    })
}

natives! {
    fn free(env, class, handle: Handle) -> () {
        // SAFETY: the address is from `Handle::new`, and Java has done with it.
        let object = unsafe { Box::from_raw(handle.0 as *mut Object) };
        // This call may come from inside another object's host, which is not the one to tell.
        with_host(env, class, &JObject::null(), || drop(object));
        Ok(())
    }
}
