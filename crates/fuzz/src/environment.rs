//! Settings and output paths. The input is lines of `NAME=value`.

use gcn_runtime::settings::Environment;
use gcn_runtime::{ProcessIdentity, Settings};

pub fn check(input: &[u8]) {
    // An environment cannot hold a NUL.
    let text = String::from_utf8_lossy(input).replace('\0', "");
    let lookup = |name: &str| {
        let mut variables = text.lines().filter_map(|line| line.split_once('='));
        Some(variables.find(|variable| variable.0 == name)?.1.into())
    };
    let mut env = Environment::new(&lookup);

    let settings = Settings::read(&mut env);
    assert!(!settings.runtime_library.is_empty());
    for count in [settings.teams, settings.threads, settings.max_queues] {
        assert_ne!(count, Some(0));
    }
    let sizes = [
        settings.heap_size,
        settings.stack_size,
        settings.team_arena_size,
    ];
    for size in sizes.into_iter().flatten() {
        assert!((1..1 << 48).contains(&size));
    }

    if let Some(pattern) = env.text("GCN_TRACE") {
        check_output_path(&pattern, ProcessIdentity::read(&env));
    }
    for warning in env.into_warnings() {
        assert_eq!(warning.lines().count(), 1, "{warning}");
    }
}

/// With `%r` in the pattern, two ranks never share a file.
fn check_output_path(pattern: &str, process: ProcessIdentity) {
    let path = process.output_path(pattern);
    if let Some(rank) = process.rank.filter(|_| pattern.contains("%r")) {
        let mut other = process;
        other.rank = Some(rank ^ 1);
        let is_escaped = pattern.contains("%%");
        assert!(is_escaped || other.output_path(pattern) != path);
    }
}
