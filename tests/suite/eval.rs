//! `whatsit eval`.
