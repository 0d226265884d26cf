//! The `kubectl hns` plugin, which manages trees of namespaces.

fn main() -> std::process::ExitCode {
    coppice::plugin_main()
}
