//! The host's way to a program's variables, as for SYCL's `device_global`.

use super::Program;
use crate::{Device, Region, Result, ensure, error};
use cruller_ir::Space;

impl Program {
    /// All of the variable that the host knows by `name`, on `device`.
    pub fn variable(&self, device: &Device, name: &str) -> Result<Region> {
        let build = self.build_info(device)?;
        let unbuilt =
            || error!(InvalidProgramExecutable, "the program is not built for the device");
        let (executable, loaded) = build.product.zip(build.loaded).ok_or_else(unbuilt)?;
        let module = executable.module();
        let declared = module.host_variables.iter().find(|(own, _)| own == name).map(|&(_, id)| id);
        let by_own_name = || module.globals.keys().find(|&id| module.globals[id].name == name);
        let missing = || error!(InvalidArgValue, "the program has no variable `{name}`");
        let id = declared.or_else(by_own_name).ok_or_else(missing)?;
        let variable = &module.globals[id];
        ensure!(
            variable.space == Space::Global,
            InvalidArgValue,
            "`{name}` is not in global memory"
        );
        let address = loaded.data_address() + executable.data_layout()?.offset(id);
        Region::kept_by(std::sync::Arc::new(loaded), address, variable.size)
    }
}
