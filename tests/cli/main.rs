//! The command line, tested from outside: one file per topic.

mod activation;
mod sandbox;
