//! This process's settings, which are read once.

use std::sync::LazyLock;

use gcn_runtime::settings::{Environment, start_logging};
pub use plugin_settings::*;

use crate::complain;

/// The first call reads the environment, starts the log, and warns of malformed values.
pub fn get() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let mut env = Environment::of_process();
        start_logging(&mut env, false);
        let settings = Settings::read(&mut env);
        env.into_warnings().into_iter().for_each(complain);
        settings
    });
    &SETTINGS
}
