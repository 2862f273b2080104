//! `gcn-emu` as its users meet it: beneath each supported ROCr, with real programs.

mod command;
mod gcc;
mod images;
mod memory;
mod process;
mod queues;
mod strict;
mod support;
