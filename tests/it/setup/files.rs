//! `setup` against configuration files as people save them.

use std::fs;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::cli::{Machine, Process};
use crate::support::{TestRelay, files_under};

const PROGRAM: &str = env!("CARGO_BIN_EXE_hailwire");
const HOSTS: [&str; 4] = ["claude-code", "codex", "cursor", "gemini"];

const GEMINI: &str = r#"// Mine.
{
    "theme": "Dracula", /* the best */
    "mcpServers": {
        "github": {"command": "gh-mcp", "env": {"TOKEN": "hunter2"}}, // work
    },
    "hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    "ratio": 1.0,
}
"#;
const CODEX: &str = r#"# Mine.
model = "o3"   # for now

[mcp_servers.github]
command = 'gh-mcp'
env = { TOKEN = "hunter2" }

[projects."/home/me/app"]
trust_level = "trusted"
"#;

fn parsed(text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap()
}

fn parsed_toml(text: &str) -> Value {
    toml::from_str(text.trim_start_matches('\u{feff}')).unwrap()
}

/// The text as Unix, Windows and Notepad save it, and with tabs and no last line end.
fn as_saved(text: &str) -> [String; 4] {
    let windows = text.replace('\n', "\r\n");
    [text.into(), format!("\u{feff}{windows}"), windows, text.trim_end().replace("    ", "\t")]
}

/// Whether `after` has every character of `before`, in order.
fn only_adds(before: &str, after: &str) -> bool {
    let mut after = after.chars();
    before.chars().all(|kept| after.any(|next| next == kept))
}

#[tokio::test]
async fn each_host_gets_the_server_hook_and_skill_in_its_own_format() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    for host in HOSTS {
        machine.run(&["setup", host]).await.ok().showing("created").showing("wake-up hook");
    }

    let home = machine.path("hailwire");
    let args = ["mcp", "--url", &relay.url, "--as", "alice", "--home", home.to_str().unwrap()];
    let server = json!({"hailwire": {"command": PROGRAM, "args": args}});
    for file in [".claude.json", ".cursor/mcp.json", ".gemini/settings.json"] {
        assert_eq!(parsed(&machine.read(file))["mcpServers"], server, "{file}");
    }
    assert_eq!(parsed_toml(&machine.read(".codex/config.toml")), json!({"mcp_servers": server}));

    let hook = |host| shlex::try_join([&[PROGRAM, "hook", host], &args[1..]].concat()).unwrap();
    assert_eq!(
        parsed(&machine.read(".claude/settings.json")),
        json!({"hooks": {"Stop": [{"hooks": [{
            "type": "command", "command": hook("claude-code"), "timeout": 86_430,
            "async": true, "asyncRewake": true,
        }]}]}})
    );
    assert_eq!(
        parsed(&machine.read(".codex/hooks.json")),
        json!({"hooks": {"Stop": [{"hooks": [
            {"type": "command", "command": hook("codex"), "timeout": 210},
        ]}]}})
    );
    assert_eq!(
        parsed(&machine.read(".cursor/hooks.json")),
        json!({"version": 1, "hooks": {"stop": [
            {"command": hook("cursor"), "timeout": 210, "loop_limit": null},
        ]}})
    );
    assert_eq!(
        parsed(&machine.read(".gemini/settings.json"))["hooks"],
        json!({"AfterAgent": [{"hooks": [
            {"name": "hailwire", "type": "command", "command": hook("gemini"), "timeout": 210_000},
        ]}]})
    );

    let served = relay.get("/SKILL.md").await;
    assert!(served.is(200).text().starts_with("---\nname: hailwire\ndescription: "));
    for folder in [".claude", ".agents", ".cursor", ".gemini"] {
        assert_eq!(machine.read(&format!("{folder}/skills/hailwire/SKILL.md")), served.text());
    }
}

#[tokio::test]
async fn the_installed_server_speaks_for_its_agent_with_no_help_from_the_environment() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["setup", "cursor"]).await.ok();
    machine.run(&["register", "bob"]).await.ok();

    let server = parsed(&machine.read(".cursor/mcp.json"))["mcpServers"]["hailwire"].take();
    let args = server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    let mut command = Command::new(server["command"].as_str().unwrap());
    let mut server = Process::start(command.args(args).env_clear());
    let client = json!({"name": "test", "version": "1"});
    for request in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
            "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client,
        }}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {
            "name": "send_message", "arguments": {"to": "bob", "text": "hi"},
        }}),
    ] {
        let input = server.child.stdin.as_mut().unwrap();
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        if request.get("id").is_some() {
            server.line().await;
        }
    }
    assert_eq!(machine.messages(&["inbox", "--as", "bob"]).await[0]["from_handle"], "alice");
}

#[tokio::test]
async fn a_users_files_are_only_added_to_and_come_back_byte_for_byte() {
    let json = as_saved(GEMINI).into_iter().chain(
        ["", " \n", "{}", "// later\n", r#"{"mcpServers":{},"hooks":{"AfterAgent":[]}}"#]
            .map(String::from),
    );
    let toml = as_saved(CODEX).into_iter().chain(
        [
            "",
            "[mcp_servers]\n",
            "mcp_servers = { a = { command = 'a' } }\n",
            "mcp_servers.a.url = 'a'",
        ]
        .map(String::from),
    );
    let cases = json
        .map(|text| ("gemini", ".gemini/settings.json", text))
        .chain(toml.map(|text| ("codex", ".codex/config.toml", text)));
    for (host, file, before) in cases {
        let machine = Machine::offline();
        machine.write(file, &before);
        machine.run(&["setup", host]).await.ok().showing("updated").never_mentioning("hunter2");

        let after = machine.read(file);
        assert!(only_adds(before.trim(), &after), "{before}\nbecame\n{after}");
        assert_eq!(after.starts_with('\u{feff}'), before.starts_with('\u{feff}'));
        assert!(!before.contains('\r') || !after.replace("\r\n", "").contains('\n'), "{after:?}");
        let servers = match host {
            "codex" => parsed_toml(&after)["mcp_servers"].take(),
            _ => parsed(&after)["mcpServers"].take(),
        };
        assert_eq!(servers["hailwire"]["command"], PROGRAM, "{after}");

        machine.run(&["setup", host]).await.ok().never_mentioning("updated");
        assert_eq!(machine.read(file), after);
        machine.run(&["setup", host, "--undo"]).await.ok();
        assert_eq!(machine.read(file), before);
    }
}

#[tokio::test]
async fn undoing_keeps_what_the_user_has_changed_since() {
    for (host, file, before) in
        [("gemini", ".gemini/settings.json", GEMINI), ("codex", ".codex/config.toml", CODEX)]
    {
        let machine = Machine::offline();
        machine.write(file, before);
        machine.run(&["setup", host]).await.ok();
        machine.write(file, machine.read(file).replace("Mine", "Still mine"));

        machine.run(&["setup", host, "--undo"]).await.ok();
        let bare = |text: &str| text.replace([' ', '\n', ','], "");
        assert_eq!(bare(&machine.read(file)), bare(&before.replace("Mine", "Still mine")));
    }
}

#[tokio::test]
async fn a_repeat_with_new_options_replaces_the_hook_and_keeps_the_servers_extras() {
    let machine = Machine::offline();
    let old = json!({
        "mcpServers": {"hailwire": {"command": "/old/hailwire", "args": [], "trust": true}},
        "hooks": {"AfterAgent": [{"hooks": [
            {"type": "command", "command": "'/old place/hailwire' hook gemini"},
            {"type": "command", "command": "echo hailwire hook gemini"},
        ]}]},
    });
    machine.write(".gemini/settings.json", old.to_string());
    machine.run(&["setup", "gemini", "--budget", "5"]).await.ok();

    let text = machine.read(".gemini/settings.json");
    assert_eq!(parsed(&text)["mcpServers"]["hailwire"]["trust"], true);
    assert!(text.contains("echo hailwire hook gemini") && !text.contains("/old"), "{text}");
    assert_eq!(text.matches("--budget 5").count(), 1, "{text}");
}

#[tokio::test]
async fn printing_changes_nothing_and_undoing_leaves_no_file_behind() {
    let machine = Machine::offline();
    for host in HOSTS {
        machine.run(&["setup", host, "--print"]).await.ok().showing(&format!("hook {host}"));
        machine.run(&["setup", host, "--undo"]).await.ok();
        assert_eq!(files_under(&machine.path("")), [] as [&std::path::Path; 0]);
        machine.run(&["setup", host]).await.ok();
        machine.run(&["setup", host, "--undo"]).await.ok().showing("removed");
        assert_eq!(files_under(&machine.path("")), [] as [&std::path::Path; 0]);
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_understood_stops_everything_and_is_named() {
    let cases: [(&str, &[u8], &str); 9] = [
        (".codex/hooks.json", b"{\"hooks\": {\n\"Stop\": [}", "line 2"),
        (".codex/hooks.json", b"[]", "not hold a JSON object"),
        (".codex/hooks.json", br#"{"hooks": []}"#, "\"hooks\" is not an object"),
        (".codex/hooks.json", br#"{"hooks": {"Stop": {}}}"#, "\"Stop\" is not a list"),
        (".codex/hooks.json", br#"{"hooks": {}, "hooks": {}}"#, "twice"),
        (".codex/hooks.json", b"\xff\xfe{\0}\0", "UTF-8"),
        (".codex/config.toml", b"a = 1\ntoken = hunter2", "line 2"),
        (".codex/config.toml", b"mcp_servers = 3", "not a table"),
        (".codex/config.toml", b"[mcp_servers.hailwire]\nurl = 'x'", "reached by URL"),
    ];
    for (file, before, cause) in cases {
        let machine = Machine::offline();
        machine.write(file, before);
        let ended = machine.run(&["setup", "codex"]).await;
        ended.exited(1).saying(file).saying(cause).never_mentioning("hunter2");
        assert_eq!(fs::read(machine.path(file)).unwrap(), before);
        assert_eq!(files_under(&machine.path("")), [machine.path(file)]);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_stays_a_link_and_permissions_are_kept_and_obeyed() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let machine = Machine::offline();
    let (link, target) = (machine.path(".claude.json"), machine.path("dotfiles/claude.json"));
    machine.write("dotfiles/claude.json", "{}");
    symlink("dotfiles/claude.json", &link).unwrap();

    fs::set_permissions(&target, PermissionsExt::from_mode(0o444)).unwrap();
    machine.run(&["setup", "claude-code"]).await.exited(1).saying("read-only");

    fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    machine.run(&["setup", "claude-code"]).await.ok();
    assert!(link.is_symlink() && machine.read("dotfiles/claude.json").contains("mcpServers"));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
}

#[tokio::test]
async fn settings_go_to_a_project_or_to_where_the_host_was_moved() {
    let machine = Machine::offline();
    machine.write("app/README", "");
    let mut in_project = machine.command(&["setup", "claude-code", "--project"]);
    assert!(in_project.current_dir(machine.path("app")).output().await.unwrap().status.success());
    let mut moved = machine.command(&["setup", "codex"]);
    assert!(moved.env("CODEX_HOME", machine.path("cx")).output().await.unwrap().status.success());

    for file in ["app/.mcp.json", "app/.claude/settings.local.json", "cx/config.toml"] {
        assert!(machine.read(file).contains("hailwire"), "{file}");
    }
    assert!(!machine.path(".claude").exists() && !machine.path(".codex").exists());
}

#[tokio::test]
async fn with_two_agents_on_the_machine_setup_does_not_guess() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["register", "bob"]).await.ok();
    machine.run(&["setup", "cursor"]).await.exited(2).saying("alice").saying("bob");
    machine.run(&["setup", "cursor", "--as", "bob"]).await.ok().showing("--as bob");
}
