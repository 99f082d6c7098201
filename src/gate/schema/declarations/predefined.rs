//! The functions that a built-in tool declares without listing them.

use serde_json::{Map, Value};

use super::{elements, field};

/// The members that Anthropic's `computer` and `browser` toolsets share.
const MOUSE_AND_KEYBOARD: &str = "double_click hold_key key left_click left_click_drag left_mouse_down \
    left_mouse_up middle_click mouse_move right_click screenshot scroll triple_click type wait zoom";

struct Toolset {
    name: &'static str,
    own_members: &'static str,
    /// Members only where `configs` enables them.
    optional_members: &'static str,
}

const TOOLSETS: [Toolset; 2] = [
    Toolset { name: "computer", own_members: "cursor_position", optional_members: "" },
    Toolset {
        name: "browser",
        own_members: "close_tab find form_input get_page_text hover list_tabs navigate new_tab read_page \
            scroll_to switch_tab",
        optional_members: "file_upload javascript_exec read_console read_network",
    },
];

/// Gemini's functions differ by model, which a list of tools does not tell, so these are those of all.
const COMPUTER_USE: &str = "click click_at double_click drag_and_drop go_back go_forward hotkey hover_at \
    key_combination key_down key_up middle_click mouse_down mouse_up move navigate open_web_browser press_key \
    right_click scroll scroll_at scroll_document search take_screenshot triple_click type type_text_at wait \
    wait_5_seconds";
const MOBILE_USE: &str = "list_apps long_press open_app";

/// Each with its namespace.
pub(super) fn functions(
    tool: &Map<String, Value>,
) -> impl Iterator<Item = (Option<&'static str>, &'static str)> {
    let members =
        TOOLSETS.iter().flat_map(|toolset| toolset.members(tool).map(|name| (Some(toolset.name), name)));
    let settings = field(tool, &["computerUse", "computer_use"]).and_then(Value::as_object);
    // Interactions has the settings beside the type.
    let settings =
        settings.or(Some(tool).filter(|tool| tool.get("type").is_some_and(|kind| kind == "computer_use")));
    members.chain(settings.into_iter().flat_map(computer_use).map(|name| (None, name)))
}

impl Toolset {
    /// None, unless `tool` is this toolset.
    fn members(&self, tool: &Map<String, Value>) -> impl Iterator<Item = &'static str> {
        let kind = tool.get("type").and_then(Value::as_str).and_then(|kind| kind.split_once("_toolset_"));
        let is_declared = kind.is_some_and(|(name, _version)| name == self.name);
        let configs = tool.get("configs").unwrap_or(&Value::Null);
        [(MOUSE_AND_KEYBOARD, true), (self.own_members, true), (self.optional_members, false)]
            .into_iter()
            .filter(move |_| is_declared)
            .flat_map(move |(names, by_default)| {
                names
                    .split_whitespace()
                    .filter(move |name| configs[name]["enabled"].as_bool().unwrap_or(by_default))
            })
    }
}

fn computer_use(settings: &Map<String, Value>) -> impl Iterator<Item = &'static str> {
    let environment = settings.get("environment").and_then(Value::as_str).unwrap_or_default();
    let mobile = if environment.to_ascii_lowercase().ends_with("mobile") { MOBILE_USE } else { "" };
    let excluded = field(settings, &["excludedPredefinedFunctions", "excluded_predefined_functions"]);
    let names = COMPUTER_USE.split_whitespace().chain(mobile.split_whitespace());
    names.filter(move |name| !excluded.into_iter().flat_map(elements).any(|excluded| excluded == name))
}
