//! Calls back into Java, always on the thread of a native method that is running.

use std::{
    cell::Cell,
    ffi::c_void,
    io,
    sync::{PoisonError, RwLock},
};

use jni::{
    Env, EnvUnowned, JValue, Outcome, exceptions,
    ids::JStaticMethodID,
    jni_sig, jni_str,
    objects::{JByteArray, JClass, JLongArray, JObject, JObjectArray, JThrowable},
    refs::{LoaderContext, Reference},
    signature::{Primitive, ReturnType},
    sys,
};
use orcsieve::storage::ReadRange;

use crate::{
    guard::{Result, internal, natives},
    wire::Writer,
};

/// A `ByteBuffer` holds less than 2 GiB, so a longer range is asked for in pieces.
const MAX_RANGE_BYTES: usize = 1 << 30;

/// The static methods of `Native` that this library calls.
#[derive(Clone, Copy)]
struct Methods {
    answer: JStaticMethodID,
    read_ranges: JStaticMethodID,
    #[cfg(feature = "sql")]
    read_list: JStaticMethodID,
    failure: JStaticMethodID,
}

/// Replaced if the class is unloaded and another loader takes the same library file.
static METHODS: RwLock<Option<Methods>> = RwLock::new(None);

/// A library that names no version may use only the functions of JNI 1.1, which has no direct buffers.
#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(_: *mut sys::JavaVM, _: *mut c_void) -> sys::jint {
    sys::JNI_VERSION_1_6
}

natives! {
    fn start(env, class) -> JByteArray<'local> {
        look_up_classes(env)?;
        let methods = Methods {
            answer: env.get_static_method_id(
                class,
                jni_str!("answer"),
                jni_sig!("(Lio/orcsieve/Host;[B)[B"),
            )?,
            read_ranges: env.get_static_method_id(
                class,
                jni_str!("readRanges"),
                jni_sig!("(Lio/orcsieve/HostFiles;J[J[Ljava/lang/Object;)V"),
            )?,
            #[cfg(feature = "sql")]
            read_list: env.get_static_method_id(
                class,
                jni_str!("readList"),
                jni_sig!("([Lio/orcsieve/ListSource;I[B)[B"),
            )?,
            failure: env.get_static_method_id(
                class,
                jni_str!("failure"),
                jni_sig!("([B)Ljava/lang/Throwable;"),
            )?,
        };
        *METHODS.write().unwrap_or_else(PoisonError::into_inner) = Some(methods);
        Ok(env.byte_array_from_slice(env!("CARGO_PKG_VERSION").as_bytes())?)
    }
}

/// The `jni` crate looks a class up on first use, also to tell why a look-up failed. On a full heap that
/// recurses until the stack overflows, so those that our calls lead to are looked up ahead.
fn look_up_classes(env: &Env) -> Result<()> {
    macro_rules! look_up {
        ($($class:ty),*) => {$(<$class>::lookup_class(env, &LoaderContext::None)?;)*};
    }
    look_up!(
        exceptions::JOutOfMemoryError,
        exceptions::JArrayIndexOutOfBoundsException,
        exceptions::JArrayStoreException,
        exceptions::JClassNotFoundException,
        exceptions::JExceptionInInitializerError,
        exceptions::JIllegalArgumentException,
        exceptions::JLinkageError,
        exceptions::JSecurityException,
        JByteArray,
        JLongArray,
        JObject,
        JThrowable
    );
    Ok(())
}

fn methods() -> Result<Methods> {
    METHODS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .ok_or_else(|| internal("the library is not started"))
}

pub fn throw(env: &mut Env, class: &JClass, error: &Writer) -> Result<()> {
    let error = error.to_java(env)?;
    let arguments = [JValue::Object(&error).as_jni()];
    // SAFETY: the arguments and the result are those of the signature that was looked up.
    let made = unsafe {
        env.call_static_method_unchecked(class, methods()?.failure, ReturnType::Object, &arguments)
    };
    let exception = env.cast_local::<JThrowable>(made?.l()?)?;
    Ok(env.throw(exception)?)
}

/// The `jni` crate clears the `OutOfMemoryError` of a failed allocation, and Java would take a return
/// without an exception for a result. These raw calls leave one pending even if they fail themselves.
pub fn throw_out_of_memory_unless_pending(env: &Env) {
    if env.exception_check() {
        return;
    }
    let raw = env.get_raw();
    // SAFETY: `env` is this thread's, no exception is pending, and the strings are ASCII.
    unsafe {
        let class = ((**raw).v1_1.FindClass)(raw, c"java/lang/OutOfMemoryError".as_ptr());
        if !class.is_null() {
            ((**raw).v1_1.ThrowNew)(raw, class, c"no room for an object of orcsieve's".as_ptr());
        }
    }
}

/// The list at `path`, from the `ListSource` at `index` in `sources`.
#[cfg(feature = "sql")]
pub fn read_list(env: &Env, class: &JClass, sources: &JObject, index: i32, path: &str) -> Result<Vec<u8>> {
    env.with_local_frame(8, |env| {
        let path = env.byte_array_from_slice(path.as_bytes())?;
        let arguments =
            [JValue::Object(sources), JValue::Int(index), JValue::Object(&path)].map(|a| a.as_jni());
        // SAFETY: the arguments and the result are those of the signature that was looked up.
        let list = unsafe {
            env.call_static_method_unchecked(class, methods()?.read_list, ReturnType::Array, &arguments)
        };
        let list = env.cast_local::<JByteArray>(list?.l()?)?;
        Ok(env.convert_byte_array(list)?)
    })
}

/// The arguments of the innermost native method on this thread that may call its `io.orcsieve.Host`.
#[derive(Clone, Copy)]
struct Lent {
    env: *mut sys::JNIEnv,
    class: sys::jclass,
    host: sys::jobject,
}

thread_local! {
    static LENT: Cell<Option<Lent>> = const { Cell::new(None) };
}

/// Runs `work`, during which [`ask`] and [`read_ranges`] call `host`, or fail if it is null.
pub fn with_host<T>(env: &Env, class: &JClass, host: &JObject, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Lent>);

    impl Drop for Restore {
        fn drop(&mut self) {
            LENT.set(self.0);
        }
    }

    let lent = Lent { env: env.get_raw(), class: class.as_raw(), host: host.as_raw() };
    let _outer = Restore(LENT.replace((!host.is_null()).then_some(lent)));
    work()
}

/// Whether this thread may call the host now.
pub fn is_lent() -> bool {
    LENT.get().is_some()
}

/// After a failure an exception is pending, unless there is no host.
fn call_host<T>(call: impl FnOnce(&mut Env, Lent) -> Result<T>) -> io::Result<T> {
    let lent = LENT.get().ok_or_else(|| io::Error::other("not on the thread that called the library"))?;
    // SAFETY: the native method that lent the pointer is still running on this thread.
    let mut unowned = unsafe { EnvUnowned::from_raw(lent.env) };
    let called = unowned.with_env_no_catch(|env| {
        if env.exception_check() {
            return Err(internal("the storage has already failed"));
        }
        // Only an allocation fails without an exception. As an `IOException` it would pass for a
        // fault of the file, which an engine may then skip.
        let result = env.with_local_frame(8, |env| call(env, lent));
        result.inspect_err(|_| throw_out_of_memory_unless_pending(env))
    });
    match called.into_outcome() {
        Outcome::Ok(result) => Ok(result),
        Outcome::Err(fault) => Err(io::Error::other(fault.0)),
        Outcome::Panic(payload) => std::panic::resume_unwind(payload),
    }
}

/// What the host answers to `request`.
pub fn ask(request: &[u8]) -> io::Result<Vec<u8>> {
    call_host(|env, lent| {
        let request = env.byte_array_from_slice(request)?;
        let arguments = [sys::jvalue { l: lent.host }, JValue::Object(&request).as_jni()];
        // SAFETY: the lent references live as long as their native method, and the arguments and the
        // result are those of the signature that was looked up.
        let answer = unsafe {
            let class = JClass::from_raw(env, lent.class);
            env.call_static_method_unchecked(&class, methods()?.answer, ReturnType::Array, &arguments)?
        };
        let answer = env.cast_local::<JByteArray>(answer.l()?)?;
        Ok(env.convert_byte_array(answer)?)
    })
}

/// Reads from the storage with this number. The host must be a `HostFiles`.
pub fn read_ranges(storage: i64, ranges: &mut [ReadRange<'_>]) -> io::Result<()> {
    call_host(|env, lent| fill_buffers(env, lent, storage, ranges))
}

fn fill_buffers(env: &mut Env, lent: Lent, storage: i64, ranges: &mut [ReadRange<'_>]) -> Result<()> {
    let pieces = ranges.iter_mut().flat_map(|range| {
        (range.offset.cast_signed()..).step_by(MAX_RANGE_BYTES).zip(range.buffer.chunks_mut(MAX_RANGE_BYTES))
    });
    let (offsets, targets): (Vec<_>, Vec<_>) = pieces.unzip();
    let offsets = longs(env, &offsets)?;
    let buffers = JObjectArray::<JObject>::new(env, targets.len(), JObject::null())?;
    for (at, target) in targets.into_iter().enumerate() {
        // SAFETY: the memory is ours alone until this function returns, and `Storage` may use it no longer.
        let buffer = unsafe { env.new_direct_byte_buffer(target.as_mut_ptr(), target.len())? };
        buffers.set_element(env, at, &buffer)?;
        env.delete_local_ref(buffer);
    }
    let arguments = [
        sys::jvalue { l: lent.host },
        JValue::Long(storage).as_jni(),
        JValue::Object(&offsets).as_jni(),
        JValue::Object(&buffers).as_jni(),
    ];
    // SAFETY: the lent references live as long as their native method, and the arguments and the
    // result are those of the signature that was looked up.
    unsafe {
        let (class, void) = (JClass::from_raw(env, lent.class), ReturnType::Primitive(Primitive::Void));
        env.call_static_method_unchecked(&class, methods()?.read_ranges, void, &arguments)?;
    }
    Ok(())
}

pub fn longs<'local>(env: &mut Env<'local>, numbers: &[i64]) -> Result<JLongArray<'local>> {
    let array = JLongArray::new(env, numbers.len())?;
    array.set_region(env, 0, numbers)?;
    Ok(array)
}
