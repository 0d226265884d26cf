//! Bad days. Each test injects one fault during random edits, shows that the fault happened, and
//! ends with [`scene::Scene::finish`].
//!
//! `COPPICE_FAULT_SEED` chooses other edits and other moments. Timing is the machine's, so a seed
//! makes a run likely to repeat, and no more.

mod edits;
mod oracle;
mod scene;
mod world;

mod controller;
mod neighbours;
mod server;
