fn main() -> std::process::ExitCode {
    coppice::main()
}
