fn main() -> std::process::ExitCode {
    coppice::plugin_main()
}
