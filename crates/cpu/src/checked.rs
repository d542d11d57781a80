//! A kernel's code for the checker: instrumented, and compiled by the first tier.

use crate::compile::{self, Code};
use cruller_check::Instrumented;
use cruller_ir::{Kernel, Module};
use cruller_runtime::os::on_compiler_stack;
use cruller_runtime::{Result, error};

/// A kernel's instrumented form, and the code for that.
pub struct Checked {
    pub kernel: Instrumented,
    pub code: Code,
}

impl Checked {
    pub fn compile(module: &Module, kernel: &Kernel) -> Result<Checked> {
        let failure =
            |cause: String| error!(OutOfResources, "cannot check `{}`: {cause}", kernel.name);
        let (kernel, object) = on_compiler_stack(|| {
            let kernel = Instrumented::new(module, kernel).map_err(|e| failure(e.to_string()))?;
            let object = compile::first_tier(&kernel.module, kernel.kernel());
            Ok((kernel, object.map_err(|e| failure(e.to_string()))?))
        })?;
        let paths = || module.files.iter().map(|file| file.name.clone()).collect();
        Ok(Checked { code: object.load(paths).map_err(|e| failure(e.to_string()))?, kernel })
    }
}
