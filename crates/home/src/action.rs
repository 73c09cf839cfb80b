//! The action that a word means.

use std::{collections::HashMap, sync::LazyLock};

use crate::{GET_STATUS, Kind, fold, fold::fold_simplified};

const MAX_BYTES: usize = 128;

/// No word here may name a kind that its action does not, as 关灯 would: sent to a room, it would take every device.
const OTHER_WORDS: &[(&str, &[&str])] = &[
    ("on", &["turn on", "switch on", "power on", "打开", "开启", "开"]),
    ("off", &["turn off", "switch off", "power off", "shut off", "关闭", "关掉", "关上", "关"]),
    ("open", &["open cover", "open curtain", "拉开"]),
    ("close", &["close cover", "close curtain", "拉上", "合上"]),
    ("lock", &["上锁", "锁上", "锁门"]),
    ("unlock", &["开锁", "解锁"]),
    ("set_brightness", &["设置亮度"]),
    ("set_color_temperature", &["set colour temperature", "set color temp", "set colour temp", "设置色温"]),
    ("set_temperature", &["set temp", "设置温度"]),
    ("set_mode", &["set hvac mode", "设置模式"]),
    ("set_position", &["set cover position", "设置位置"]),
    ("set_speed", &["set fan speed", "设置风速"]),
    (GET_STATUS, &["status", "get state", "查询状态"]),
];

static ACTIONS: LazyLock<HashMap<String, &'static str>> = LazyLock::new(|| {
    let mut actions = HashMap::new();
    for action in Kind::all().flat_map(Kind::actions).chain([GET_STATUS]) {
        actions.insert(fold(action), action);
    }
    for (action, words) in OTHER_WORDS {
        actions.extend(words.iter().map(|word| (fold(word), *action)));
    }
    actions
});

/// The proper name of the action that goes by `word`, whichever kinds have it.
pub fn action_named(word: &str) -> Option<&'static str> {
    if word.len() > MAX_BYTES {
        return None;
    }
    ACTIONS.get(&fold_simplified(word)).copied()
}
