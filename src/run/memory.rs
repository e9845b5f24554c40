//! Arrays between guard pages, so that a stray access is a crash and not a silent change.

use std::io;

use super::protocol::{Buffer, Placement};

/// Address space only. It is wide so that an access a few rows off still lands in it.
const GUARD: usize = 16 << 20;
const CACHE_LINE: usize = 64;

pub struct Guarded {
    mapping: *mut u8,
    usable: usize,
    offset: usize,
    length: usize,
}

impl Guarded {
    /// Zeroed memory for `buffer`. If `shared`, a forked process writes the parent's copy too.
    pub fn new(buffer: &Buffer, placement: Placement, shared: bool) -> io::Result<Guarded> {
        // SAFETY: the call only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let length = buffer.bytes();
        let usable = length.next_multiple_of(page) + 2 * page;
        let (wanted, align) = match placement {
            Placement::AgainstStart => (0, buffer.align),
            Placement::AgainstEnd => (usable - length, buffer.align),
            Placement::Staggered => (buffer.array * 5 * CACHE_LINE % page, buffer.align.max(CACHE_LINE as u32)),
        };
        // It is element 0 that must be aligned, and the buffer may start elsewhere.
        let align = i64::from(align.max(1)).min(page as i64);
        let excess = (wanted as i64 - buffer.first * i64::from(buffer.element.bytes())).rem_euclid(align) as usize;
        let offset = wanted.checked_sub(excess).unwrap_or(wanted + align as usize - excess);
        let flags =
            libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | if shared { libc::MAP_SHARED } else { libc::MAP_PRIVATE };
        // SAFETY: a new anonymous mapping, at an address of the system's choice, disturbs nothing.
        let mapping = unsafe { libc::mmap(std::ptr::null_mut(), usable + 2 * GUARD, libc::PROT_NONE, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let memory = Guarded { mapping: mapping.cast(), usable, offset, length };
        memory.protect(libc::PROT_READ | libc::PROT_WRITE)?;
        Ok(memory)
    }

    fn protect(&self, access: i32) -> io::Result<()> {
        // SAFETY: the range is whole pages inside this value's own mapping.
        match unsafe { libc::mprotect(self.mapping.add(GUARD).cast(), self.usable, access) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// From now on a write is a crash.
    pub fn freeze(&self) -> io::Result<()> {
        self.protect(libc::PROT_READ)
    }

    pub fn start(&self) -> *mut u8 {
        self.mapping.wrapping_add(GUARD + self.offset)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range lies in the readable part of the mapping, which lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start(), self.length) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.length) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows from it any more.
        unsafe { libc::munmap(self.mapping.cast(), self.usable + 2 * GUARD) };
    }
}
