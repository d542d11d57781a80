//! Random sequences of API calls, checked against a model of queues, events and buffers.

mod call;
mod check;
mod model;
mod order;
mod routes;
mod script;
mod session;

pub use script::Script;
