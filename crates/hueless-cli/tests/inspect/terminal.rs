//! A real terminal: a tmux server of the test's own.

use std::process::Command;

use tempfile::TempDir;

use crate::fixtures::{HUELESS, eventually, only_text};

pub struct Terminal(TempDir);

impl Terminal {
    /// When the command has ended, the screen says how, and whether the terminal's modes are as they were.
    pub fn running_top(target: &str) -> Self {
        const SCRIPT: &str = r#"modes=$(stty -g); "$0" top -i 0.05 "$1"; code=$?
            [ "$modes" = "$(stty -g)" ] && echo "restored, with code $code"; read -r _"#;
        let terminal = Self(tempfile::tempdir().unwrap());
        terminal.tmux(&["new-session", "-d", "-x", "160", "-y", "30", "sh", "-c", SCRIPT, HUELESS, target]);
        terminal
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("tmux")).env_remove("TMUX");
        tmux
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn resize(&self, width: u16, height: u16) {
        self.tmux(&["resize-window", "-x", &width.to_string(), "-y", &height.to_string()]);
    }

    /// Waits until the screen has all of `words`, in that order.
    #[track_caller]
    pub fn shows(&self, words: &[&str]) -> String {
        only_text(eventually(|| {
            let screen = self.tmux(&["capture-pane", "-p"]);
            let rest = words.iter().try_fold(&*screen, |rest, word| Some(rest.split_once(word)?.1));
            if rest.is_some() { Ok(screen) } else { Err(format!("{words:?} in\n{screen}")) }
        }))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.command().arg("kill-server").output();
    }
}
