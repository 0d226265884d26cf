//! The `coppice` binary, which runs the controller and all of the commands.

fn main() -> std::process::ExitCode {
    coppice::main()
}
