//! The zstd filter: standard frames.

use zstd_safe::DCtx;
use zstd_safe::zstd_sys::ZSTD_ErrorCode;

use super::stage::Fault;

/// A run of 128 KiB takes four bytes.
pub const EXPANSION: usize = 32 << 10;

#[derive(Default)]
pub struct Context(Option<DCtx<'static>>);

impl Context {
    pub fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
        let context = match &mut self.0 {
            Some(context) => context,
            none => none.insert(DCtx::try_create().ok_or(Fault::NoMemory)?),
        };
        context.decompress(output, input).map_err(|code| {
            let is = |kind: ZSTD_ErrorCode| code.wrapping_neg() == kind as usize;
            if is(ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall) {
                Fault::Overlong
            } else if is(ZSTD_ErrorCode::ZSTD_error_checksum_wrong) {
                Fault::Checksum
            } else if is_legacy(input) {
                Fault::Variant("in a format from before its version 0.8")
            } else {
                Fault::Corrupt("the zstd frame is malformed")
            }
        })
    }
}

fn is_legacy(frame: &[u8]) -> bool {
    matches!(frame, [0x22..=0x27, 0xb5, 0x2f, 0xfd, ..])
}
