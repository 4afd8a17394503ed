//! Lets the compiler use this processor's widest vectors for plain loops. On aarch64 it always does.

/// The loops must be inlined into `work`.
#[inline(always)]
#[allow(unsafe_code)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the instruction set is there.
        return unsafe { with_avx2(work) };
    }
    work()
}
