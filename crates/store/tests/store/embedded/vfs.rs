//! Puts a [`Disk`] between SQLite and the files of a folder. Other folders are left as they are.

#![allow(unsafe_code, reason = "SQLite's file layer is a C interface, with no safe wrapper")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rusqlite::ffi::{self, SQLITE_OK, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use super::disk::{Disk, Operation};

/// The address of the platform's own VFS, which SQLite never frees.
static PLATFORM: OnceLock<usize> = OnceLock::new();

/// Makes a copy of the platform's VFS, with our `open`, the default for this process.
pub fn install() {
    PLATFORM.get_or_init(|| {
        // SAFETY: there is always a default VFS, and its copy is leaked, as registering requires.
        unsafe {
            let platform = ffi::sqlite3_vfs_find(std::ptr::null());
            let ours = sqlite3_vfs { zName: c"test-disk".as_ptr(), xOpen: Some(open), ..*platform };
            assert_eq!(ffi::sqlite3_vfs_register(Box::leak(Box::new(ours)), 1), SQLITE_OK);
            platform as usize
        }
    });
}

/// A file's table of methods, followed by what those methods need.
#[repr(C)]
struct Shim {
    methods: sqlite3_io_methods,
    real: *const sqlite3_io_methods,
    disk: Arc<Disk>,
    path: PathBuf,
}

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    flags_out: *mut c_int,
) -> c_int {
    let platform = *PLATFORM.wait() as *mut sqlite3_vfs;
    // SAFETY: the arguments are SQLite's own, and after a success `file` has its methods.
    unsafe {
        let code = (*platform).xOpen.unwrap()(platform, name, file, flags, flags_out);
        if code != SQLITE_OK || name.is_null() {
            return code;
        }
        let path = PathBuf::from(CStr::from_ptr(name).to_str().unwrap());
        if let Some(disk) = Disk::holding(&path) {
            let real = (*file).pMethods;
            let methods = sqlite3_io_methods {
                xClose: Some(close),
                xRead: Some(read),
                xWrite: Some(write),
                xTruncate: Some(truncate),
                xSync: Some(sync),
                ..*real
            };
            (*file).pMethods = Box::into_raw(Box::new(Shim { methods, real, disk, path })).cast();
        }
        code
    }
}

/// Lets the disk decide on `operation`, and if it agrees, does it to the real file.
///
/// # Safety
/// `file` must have been given its [`Shim`] by [`open`], and not be closed.
unsafe fn pass(
    file: *mut sqlite3_file,
    operation: Operation,
    really: impl FnOnce(&sqlite3_io_methods) -> c_int,
) -> c_int {
    // SAFETY: the methods are the first field of a shim that lives until `close`.
    let (shim, real) = unsafe {
        let shim = &*(*file).pMethods.cast::<Shim>();
        (shim, &*shim.real)
    };
    shim.disk.perform(&shim.path, operation).map_or_else(|code| code, |()| really(real))
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    to: *mut c_void,
    length: c_int,
    at: i64,
) -> c_int {
    // SAFETY: only files with a shim have this method, and the arguments are passed on unchanged.
    unsafe { pass(file, Operation::Read, |real| real.xRead.unwrap()(file, to, length, at)) }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    from: *const c_void,
    length: c_int,
    at: i64,
) -> c_int {
    // SAFETY: as in `read`, and SQLite gives `length` readable bytes.
    unsafe {
        let bytes = std::slice::from_raw_parts(from.cast(), length as usize).to_vec();
        let operation = Operation::Write(at as usize, bytes);
        pass(file, operation, |real| real.xWrite.unwrap()(file, from, length, at))
    }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, length: i64) -> c_int {
    let operation = Operation::Truncate(length as usize);
    // SAFETY: as in `read`.
    unsafe { pass(file, operation, |real| real.xTruncate.unwrap()(file, length)) }
}

/// What survives is the disk's affair, so the real file needs no sync.
unsafe extern "C" fn sync(file: *mut sqlite3_file, _: c_int) -> c_int {
    // SAFETY: as in `read`.
    unsafe { pass(file, Operation::Sync, |_| SQLITE_OK) }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: `open` boxed this shim, and SQLite closes a file once.
    unsafe {
        let shim = Box::from_raw((*file).pMethods.cast::<Shim>().cast_mut());
        (*file).pMethods = shim.real;
        (*shim.real).xClose.unwrap()(file)
    }
}
