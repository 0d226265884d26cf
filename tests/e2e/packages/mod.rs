//! Shared CRD packages.

mod access;
mod claims;
mod commands;
mod controller;
mod outages;
mod versions;

use crate::harness::{packages::*, *};

const V1: &str = "example.com/v1";
