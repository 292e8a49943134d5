#[global_allocator]
static ALLOCATOR: nodepack::CappedAllocator = nodepack::CappedAllocator;

fn main() -> std::process::ExitCode {
    nodepack::run(std::env::args_os())
}
