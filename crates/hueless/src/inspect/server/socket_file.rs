//! The file of a Unix socket: only its owner can open it, and it replaces nothing that is in use.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use socket2::{SockAddr, Socket};

const OWNER_ONLY: u32 = 0o600;

/// Removes the file when it is dropped, unless another has taken its name.
pub(super) struct SocketFile {
    /// Absolute, since the program may change its directory.
    pub(super) path: PathBuf,
    identity: (u64, u64),
}

impl SocketFile {
    /// `socket` must not be listening yet: until it is, nobody can connect whatever the file's mode.
    pub(super) fn bind(socket: &Socket, path: &Path) -> io::Result<Self> {
        let address = SockAddr::unix(path).map_err(|_| {
            io::Error::new(ErrorKind::InvalidInput, "a socket's path can have only about 100 bytes")
        })?;
        let path = path::absolute(path)?;
        // Linux gives the file the socket's mode. Other systems refuse this, and are mended below.
        _ = rustix::fs::fchmod(socket, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR);
        match socket.bind(&address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => replace_stale(socket, &address, &path)?,
            other => other?,
        }
        let made = fs::symlink_metadata(&path)?;
        let file = Self { path, identity: identity(&made) };
        if made.mode() & 0o777 != OWNER_ONLY {
            fs::set_permissions(&file.path, Permissions::from_mode(OWNER_ONLY))?;
        }
        Ok(file)
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|now| identity(&now) == self.identity) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn replace_stale(socket: &Socket, address: &SockAddr, path: &Path) -> io::Result<()> {
    // Of two programs that find the same stale file, the slower would otherwise remove the other's new one.
    let _turn = path.parent().and_then(lock_directory);
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
        Ok(file) if !file.file_type().is_socket() => {
            return Err(io::Error::new(ErrorKind::AlreadyExists, "a file that is not a socket is there"));
        }
        // A datagram socket is refused only if nothing is bound there, and a live server notices nothing.
        Ok(_) => match UnixDatagram::unbound()?.connect(address.as_pathname().unwrap_or(path)) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            _ => return Err(ErrorKind::AddrInUse.into()),
        },
    }
    socket.bind(address)
}

/// Gives up after about a second, since anybody who can read the directory can keep it locked.
fn lock_directory(directory: &Path) -> Option<File> {
    let directory = File::open(directory).ok()?;
    for _ in 0..200 {
        match directory.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            other => return other.ok().map(|()| directory),
        }
    }
    None
}
