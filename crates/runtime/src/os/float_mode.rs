//! The processor's floating-point mode. The caller's rounding and flushing are its own business.

/// Runs `body` rounding to nearest, with denormals and without traps.
pub fn with_default_floats<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(register::Word);
    impl Drop for Restore {
        fn drop(&mut self) {
            if register::get() != self.0 {
                register::set(self.0);
            }
        }
    }
    /// Keeps the compiler from moving arithmetic across the change of mode.
    #[inline(never)]
    fn call<T>(body: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(body)())
    }
    let saved = Restore(register::get());
    if !register::is_default(saved.0) {
        register::set(register::DEFAULT);
    }
    call(body)
}

/// The control and status register of SSE.
#[cfg(target_arch = "x86_64")]
mod register {
    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;

    pub fn is_default(word: Word) -> bool {
        const CONTROL_BITS: Word = 0xffc0;
        word & CONTROL_BITS == DEFAULT
    }

    pub fn get() -> Word {
        let mut word = 0;
        // SAFETY: It writes four bytes to `word`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &mut word, options(nostack)) };
        word
    }

    pub fn set(word: Word) {
        // SAFETY: The word is the default, or one that the register held.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &word, options(nostack)) };
    }
}

/// The control register and the status register.
#[cfg(target_arch = "aarch64")]
mod register {
    pub type Word = [u64; 2];
    pub const DEFAULT: Word = [0, 0];

    pub fn is_default([control, _]: Word) -> bool {
        control == 0
    }

    pub fn get() -> Word {
        let (control, status);
        // SAFETY: It only reads the registers.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack))
        };
        [control, status]
    }

    pub fn set([control, status]: Word) {
        // SAFETY: The words are the default, or what the registers held.
        unsafe {
            std::arch::asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack))
        };
    }
}
