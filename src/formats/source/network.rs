//! Telling a network file system, on which every call waits for a server, from a local one.
#![allow(unsafe_code)]

use std::fs::File;
use std::path::Path;

/// Whether a file or folder is on a network file system. This recalls nothing from tape.
#[cfg(target_os = "linux")]
pub fn is_remote(path: &Path) -> bool {
    use std::os::unix::fs::OpenOptionsExt;
    let handle = File::options().read(true).custom_flags(libc::O_PATH).open(path);
    handle.is_ok_and(|handle| handle.metadata().is_ok_and(|metadata| holds(&handle, &metadata)))
}

/// Whether a file or folder is on a network file system.
#[cfg(not(target_os = "linux"))]
pub fn is_remote(_: &Path) -> bool {
    false
}

/// Each device is asked once, as Lustre answers by asking all its servers.
#[cfg(target_os = "linux")]
pub(super) fn holds(file: &File, metadata: &std::fs::Metadata) -> bool {
    use std::collections::BTreeMap;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::sync::{Mutex, PoisonError};

    static DEVICES: Mutex<BTreeMap<u64, bool>> = Mutex::new(BTreeMap::new());
    let mut devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
    *devices.entry(metadata.dev()).or_insert_with(|| {
        // Through the C library, where file systems in user space put their own answer.
        // SAFETY: all-zero is a valid `statfs`, and the descriptor is open.
        unsafe {
            let mut system: libc::statfs = std::mem::zeroed();
            libc::fstatfs(file.as_raw_fd(), &mut system) == 0
                && is_network_type(system.f_type as u32)
        }
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn holds(_: &File, _: &std::fs::Metadata) -> bool {
    false
}

#[cfg(target_os = "linux")]
fn is_network_type(magic: u32) -> bool {
    const NFS: u32 = 0x6969;
    const LUSTRE: u32 = 0x0bd0_0bd0;
    const GPFS: u32 = 0x4750_4653;
    const BEEGFS: u32 = 0x1983_0326;
    const CEPH: u32 = 0x00c3_6400;
    const PANFS: u32 = 0xaad7_aaea;
    const CIFS: u32 = 0xff53_4d42;
    const SMB2: u32 = 0xfe53_4d42;
    const WEKAFS: u32 = 0x1803_1977;
    const FUSE: u32 = 0x6573_5546;
    [NFS, LUSTRE, GPFS, BEEGFS, CEPH, PANFS, CIFS, SMB2, WEKAFS, FUSE].contains(&magic)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn wekafs_is_a_network_file_system_and_ext4_is_none() {
        assert!(super::is_network_type(0x1803_1977));
        assert!(!super::is_network_type(0xef53));
    }
}
