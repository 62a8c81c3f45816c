//! The web pages, at the level of HTTP. `tests/python/test_browser.py` drives them in Chromium.

mod access;
mod browser;
mod console;
mod docs;
mod inbox;
mod local;
mod markup;
mod settings;
mod sign_in;
