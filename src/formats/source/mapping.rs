//! The memory map, and surviving a file that shrinks or fails beneath it.
//!
//! Another process can change the mapped bytes at any time. Parsers therefore check every value
//! at the moment they use it, copy text before they decode it, and a verdict is given only if
//! [`super::Source::disturbance`] finds nothing afterwards. Touching a page that is gone raises
//! SIGBUS: the handler here puts zeros in its place and marks the mapping as faulted.
#![allow(unsafe_code)]

use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use memmap2::{Mmap, MmapOptions, UncheckedAdvice};

use crate::ByteRange;

/// The kernel maps this much around each page that is touched.
const FAULT_AROUND: u64 = 64 << 10;
/// Mapped pages count as resident memory, so they are released after this many such regions.
const RESIDENT_REGIONS: usize = 512;

/// The addresses of a live mapping, for the signal handler. `start` is 0 in a free slot.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    faulted: AtomicBool,
}

static SLOTS: [Slot; 256] = [const {
    Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), faulted: AtomicBool::new(false) }
}; 256];

struct Installed {
    previous: libc::sigaction,
    page_size: usize,
}

static HANDLER: OnceLock<Installed> = OnceLock::new();

pub(super) struct Mapping {
    map: Mmap,
    slot: &'static Slot,
    touched: Box<[AtomicU64]>,
    touched_count: AtomicUsize,
}

impl Mapping {
    /// Maps the file, unless under `ulimit -v`: a mapping that fits would leave nothing for the heap.
    pub(super) fn new(file: &File, size: u64) -> Option<Self> {
        if size == 0 || super::address_space_cap().is_some() {
            return None;
        }
        HANDLER.get_or_init(install_handler);
        // SAFETY: the module's documentation says how changes to the file are lived with.
        let map = unsafe { MmapOptions::new().len(size.try_into().ok()?).map(file) }.ok()?;
        let start = map.as_ptr() as usize;
        let slot =
            SLOTS.iter().find(|s| s.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok())?;
        slot.faulted.store(false, SeqCst);
        slot.end.store(start + map.len(), SeqCst);
        let touched = (0..4 * RESIDENT_REGIONS).map(|_| AtomicU64::new(u64::MAX)).collect();
        Some(Mapping { map, slot, touched, touched_count: AtomicUsize::new(0) })
    }

    /// A range that the caller has checked against the size.
    pub(super) fn bytes(&self, range: ByteRange) -> &[u8] {
        let region = range.start / FAULT_AROUND;
        let seen = &self.touched[region as usize % self.touched.len()];
        if seen.load(Relaxed) != region {
            let regions = 1 + (range.len() / FAULT_AROUND) as usize;
            if self.touched_count.fetch_add(regions, Relaxed) >= RESIDENT_REGIONS {
                self.release_pages();
            }
            seen.store(region, Relaxed);
        }
        &self.map[range.indices()]
    }

    pub(super) fn has_faulted(&self) -> bool {
        self.slot.faulted.load(SeqCst)
    }

    pub(super) fn release_pages(&self) {
        self.touched_count.store(0, Relaxed);
        self.touched.iter().for_each(|seen| seen.store(u64::MAX, Relaxed));
        // SAFETY: the mapping is shared and read-only, so released pages come back from the file.
        let _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.slot.end.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}

fn install_handler() -> Installed {
    // SAFETY: all-zero is a valid `sigaction`, and `on_bus_error` has the SA_SIGINFO signature.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut previous: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut previous);
        Installed { previous, page_size: libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }
}

extern "C" fn on_bus_error(_: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    let Some(installed) = HANDLER.get() else { return };
    // SAFETY: the kernel passes a valid `siginfo_t` to an SA_SIGINFO handler.
    let address = unsafe { (*info).si_addr() } as usize;
    for slot in &SLOTS {
        let (start, end) = (slot.start.load(SeqCst), slot.end.load(SeqCst));
        if start != 0 && (start..end).contains(&address) {
            slot.faulted.store(true, SeqCst);
            let page = address - address % installed.page_size;
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: only pages of our own live, read-only mapping are replaced.
            let zeros = unsafe { libc::mmap(page as _, end - page, libc::PROT_READ, flags, -1, 0) };
            if zeros != libc::MAP_FAILED {
                return;
            }
        }
    }
    // Not ours: the access repeats on return and meets the handler that was there before.
    // SAFETY: `previous` is what `sigaction` itself reported.
    unsafe { libc::sigaction(libc::SIGBUS, &installed.previous, std::ptr::null_mut()) };
}
