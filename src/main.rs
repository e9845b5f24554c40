fn main() -> std::process::ExitCode {
    scopex::main()
}
