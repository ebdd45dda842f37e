//! The operating system's calls for pages of code. Each system has the same functions.

cfg_select! {
    unix => {
        mod unix;
        pub(super) use unix::*;
    }
    windows => {
        mod windows;
        pub(super) use windows::*;
    }
}
