//! The fixed words of the page and the app, in English and in Chinese.

use std::collections::BTreeMap;

use harmony_home::{Language, on_one_line};

pub(crate) fn phrases(language: Language) -> BTreeMap<&'static str, &'static str> {
    PHRASES.iter().map(|&(key, english, chinese)| (key, language.pick(english, chinese))).collect()
}

fn find(language: Language, key: &str) -> Option<&'static str> {
    PHRASES.iter().find(|row| row.0 == key).map(|&(_, english, chinese)| language.pick(english, chinese))
}

pub(crate) fn say(language: Language, key: &str) -> &'static str {
    let phrase = find(language, key);
    debug_assert!(phrase.is_some(), "there is no phrase {key}");
    phrase.unwrap_or_default()
}

/// A caller, by its name in the audit.
pub(crate) fn who(caller: &str, language: Language) -> String {
    match caller.strip_prefix("routine:") {
        Some(name) if is_routine_id(name) => say(language, "a_routine").to_owned(),
        Some(name) => on_one_line(&format!("{}{name}", language.pick("Routine: ", "自动化："))),
        None if caller.starts_with('(') => find(language, caller).unwrap_or(caller).to_owned(),
        None => on_one_line(caller),
    }
}

/// The audit calls a routine by its id if it has no name.
fn is_routine_id(name: &str) -> bool {
    name.strip_prefix('r')
        .is_some_and(|digits| digits.len() == 10 && digits.bytes().all(|it| it.is_ascii_hexdigit()))
}

#[rustfmt::skip]
const PHRASES: &[(&str, &str, &str)] = &[
    // Outcomes
    ("confirmed", "Confirmed", "已确认"),
    ("refused", "Not done", "未执行"),
    ("offline", "Offline", "离线"),
    ("unknown", "Unknown", "结果未知"),
    ("mixed", "Partly done", "部分完成"),
    ("in_progress", "On its way", "正在运行"),
    ("input_required", "Asked for approval", "等待批准"),
    ("repeat", "A repeat: nothing ran again", "重复的请求，没有再次执行"),
    ("answered", "Done", "已完成"),
    ("waiting", "Waiting…", "等待确认…"),
    ("offline_hint", "Nothing was sent. Check its power and network.", "设备不在线，指令没有发出。请检查电源和网络。"),
    ("unknown_hint", "No answer came in time. It may have been done.", "没有及时收到回应，可能已经执行。"),
    ("may_still_run_hint", "No answer came in time. It may have been done, and may still be done later.", "没有及时收到回应，可能已经执行，也可能稍后才执行。"),
    ("in_progress_hint", "The device was still moving when it answered.", "设备回应时仍在移动，尚未到位。"),
    ("gateway_hint", "On its gateway’s word: the device itself cannot be asked.", "这是网关的说法，无法向设备本身核实。"),
    ("superseded_hint", "A later command took its place.", "有了更新的指令，这一条已被取代。"),
    ("changed_since_hint", "It cannot be put back, or has changed since.", "无法还原，或之后又有了改动。"),
    ("later_hint", "The scene waits, and its rest has not run yet.", "场景正在等待，后续步骤尚未执行。"),
    ("until_restart_hint", "The hub has no data folder, so this lasts only until it stops.", "中枢没有数据目录，重启后这项改动就会丢失。"),
    ("not_sent_hint", "The hub could not be reached in time. It will not run later.", "没能及时连上中枢，之后也不会执行。"),
    ("nothing_to_undo", "There is nothing of yours to undo.", "你没有可以撤销的操作。"),
    ("bad_name", "That name or room cannot be used. It may be too long, a zone, or the name of another device there.", "不能使用这个名称或房间：可能太长、是一个区域，或与那里的另一台设备重名。"),
    ("bad_scene", "That name cannot be used, or the scene would be too large.", "不能使用这个名称，或者场景太大了。"),
    ("nothing_to_capture", "No device there is online and can be part of a scene.", "那里没有在线且能加入场景的设备。"),
    ("not_stored", "The hub could not store it. It needs a data folder, with room on its disk.", "中枢没能保存。它需要一个数据目录，并且磁盘要有空间。"),
    ("not_understood", "That was not understood, so nothing was done.", "没有听懂，所以什么也没有做。"),
    ("bad_home_file", "The last edit of the home file has a mistake and is not in use. The hub’s log says where.", "家庭文件最近的修改有错误，没有生效。中枢的日志里有出错的位置。"),
    ("device_gone", "That device is no longer in the home.", "家里已经没有这台设备了。"),
    // Signing in, and the connection
    ("token", "Token", "访问令牌"),
    ("token_hint", "Make one in the app, or with", "请在应用中创建，或运行"),
    ("bad_token", "That token is not valid", "令牌无效"),
    ("sign_in", "Open", "进入"),
    ("sign_out", "Sign out", "退出"),
    ("live", "Live", "实时"),
    ("reconnecting", "Hub unreachable. Controls are off until it is back.", "连不上中枢，恢复之前无法操作。"),
    ("unreachable", "The hub could not be reached.", "连不上中枢。"),
    ("viewer", "viewer", "只读"),
    ("operator", "operator", "可控制"),
    ("owner", "owner", "主人"),
    // The home
    ("home", "Home", "我的家"),
    ("activity", "Activity", "动态"),
    ("routines", "Routines", "自动化"),
    ("settings", "Settings", "设置"),
    ("request", "Tell the home what to do", "对家说一句话"),
    ("send", "Send", "发送"),
    ("search", "Search devices", "搜索设备"),
    ("on", "On now", "开着的"),
    ("low_battery", "Low battery", "电量低"),
    ("everywhere", "Whole home", "全屋"),
    ("places", "Rooms and zones", "房间和区域"),
    ("glances", "At a glance", "一览"),
    ("no_room", "Elsewhere", "其他"),
    ("no_match", "No device fits.", "没有符合的设备。"),
    ("no_devices", "There is no device yet. The list of boards may say why.", "还没有设备，可以到开发板列表里查看原因。"),
    ("token_sees_nothing", "No device is in the rooms or devices that this token is limited to. Ask an owner to check their names.", "这个令牌限定的房间或设备里没有任何设备。请让主人检查名称是否写对。"),
    ("more", "Show more", "显示更多"),
    ("virtual", "virtual", "虚拟"),
    ("details", "Details", "详情"),
    ("close", "Close", "关闭"),
    ("true", "Yes", "是"),
    ("false", "No", "否"),
    ("set", "Set", "设置"),
    ("name", "Name", "名称"),
    ("room", "Room", "房间"),
    ("save", "Save", "保存"),
    ("delete", "Delete", "删除"),
    ("are_you_sure", "Really?", "确定吗？"),
    ("scene", "Scene", "场景"),
    ("scenes", "Scenes", "场景"),
    ("save_scene", "Save as a scene", "存为场景"),
    ("scene_name", "Name of the scene", "场景名称"),
    ("save_scene_hint", "It keeps how the devices there are now, and replaces a scene of the same name. Locks, valves and sirens are left out.", "记下那里的设备现在的状态，同名的场景会被替换。不包括门锁、阀门和警笛。"),
    ("notifications", "Notifications", "通知"),
    // Questions
    ("asks", "asks for approval", "请求批准"),
    ("approve", "Approve", "同意"),
    ("decline", "Decline", "拒绝"),
    ("decline_all", "Decline all", "全部拒绝"),
    ("seconds_left", "s left", "秒后失效"),
    ("question_title", "Approval needed", "等待批准"),
    ("answer_lost", "The hub did not confirm your answer.", "中枢没有确认收到你的回答。"),
    // The past
    ("undo", "Undo", "撤销"),
    ("undo_last", "Undo my last command", "撤销我的上一条指令"),
    ("earlier", "Earlier", "更早"),
    ("nothing_yet", "Nothing has happened yet.", "还没有任何动态。"),
    ("a_routine", "A routine", "自动化"),
    ("routine_ran", "A routine’s commands", "自动化的指令"),
    ("history_off", "This hub keeps no history.", "这个中枢不保存历史。"),
    ("history_failing", "The history cannot be read or written. Check the hub’s disk.", "无法读写历史记录，请检查中枢的磁盘。"),
    ("day", "Day", "一天"),
    ("week", "Week", "一周"),
    ("no_readings", "Nothing was recorded in that time.", "这段时间没有记录。"),
    ("gap_hub_down", "The hub was not running", "中枢没有运行"),
    ("gap_lost", "Some changes may have been missed", "可能漏掉了一些变化"),
    ("gap_not_kept", "Before the records begin", "记录开始之前"),
    // Routines
    ("no_routines", "There is no routine yet. Try saying “turn off the lights in ten minutes”.", "还没有自动化。可以试着说“十分钟后关灯”。"),
    ("pause", "Pause", "暂停"),
    ("resume", "Resume", "恢复"),
    ("paused", "Paused", "已暂停"),
    ("next_run", "Next", "下次"),
    ("last_run", "Last", "上次"),
    ("made_by", "Made by", "创建者"),
    ("run_ran", "Ran", "已运行"),
    ("run_unconfirmed", "Ran, but not confirmed", "已运行，但没有得到确认"),
    ("run_missed", "Missed", "已错过"),
    ("run_skipped", "Skipped", "已跳过"),
    ("run_interrupted", "Interrupted", "被中断"),
    ("routine_gone", "That routine is gone.", "这条自动化已经不存在了。"),
    ("routine_no_rights", "Whoever made it no longer has access, so it does not run.", "创建者已经没有权限，所以它不会运行。"),
    ("routine_scene_gone", "Its scene no longer exists, so it does not run.", "它的场景已被删除，所以它不会运行。"),
    ("routine_no_location", "The home file needs a location for sunrise and sunset.", "家庭文件里需要写上位置，才能算出日出和日落。"),
    ("routine_clock", "It is waiting, because the hub’s clock is or was wrong.", "中枢的时钟不对，或曾经不对，它正在等待。"),
    ("routine_passed", "Its time has passed.", "它的时间已经过了。"),
    ("routine_mistake", "A device that it needs has gone or has changed.", "它用到的设备已被移除，或有了变化。"),
    // Boards
    ("boards", "Boards", "开发板"),
    ("online", "Online", "在线"),
    ("sealed", "Sealed", "已加密"),
    ("unsealed", "Not sealed", "未加密"),
    ("technical", "Technical detail", "技术细节"),
    ("board_wrong_code", "Its join code is wrong.", "它的加入码不对。"),
    ("board_needs_code", "It needs a join code from this hub.", "它需要这个中枢生成的加入码。"),
    ("board_no_broker", "The hub cannot reach the broker that joins the machines.", "中枢连不上各台机器之间的消息服务器。"),
    ("board_only_paired", "It is paired, but its app has never been heard.", "已经配对，但从没收到过它的应用的消息。"),
    ("board_never_heard", "It has not been heard since the hub started. Check its power and network.", "中枢启动以来没有收到过它的消息。请检查电源和网络。"),
    ("board_silent", "It has stopped answering. Check its power and network.", "它不再回应了。请检查电源和网络。"),
    ("board_conflict", "It clashes with another board.", "它与另一块开发板有冲突。"),
    ("board_gateway", "It cannot use its gateway, so devices are missing or offline.", "它连不上自己的网关，所以有设备缺失或离线。"),
    // Tokens
    ("tokens", "Tokens", "访问令牌"),
    ("role", "Role", "角色"),
    ("create_token", "Make a token", "创建令牌"),
    ("revoke", "Revoke", "吊销"),
    ("first_token_hint", "Once there is a token, this page needs one too, so make an owner’s first.", "有了令牌之后，打开本页也需要令牌，所以请先创建一个主人令牌。"),
    ("client_settings", "Settings for a client", "客户端设置"),
    ("secret_once", "Copy it now. It is shown only this once.", "请现在复制，它只显示这一次。"),
    ("key", "Key", "密钥"),
    ("copy", "Copy", "复制"),
    ("copied", "Copied", "已复制"),
    ("tokens_forbidden", "Only an owner of the whole home can manage tokens.", "只有全屋的主人才能管理令牌。"),
    ("token_bad_name", "A token’s name is short, and has only letters, digits, spaces and . _ - @", "令牌名称要简短，只能包含文字、数字、空格和 . _ - @"),
    ("token_name_taken", "There is a token of that name already.", "已经有同名的令牌了。"),
    ("last_owner", "That is the only owner’s token. Make another first.", "这是唯一的主人令牌，请先再创建一个。"),
    ("token_gone", "That token is gone.", "这个令牌已经不存在了。"),
    // Callers that have no token
    ("(app)", "The app", "应用"),
    ("(assistant)", "The assistant", "助手"),
    ("(stdio)", "A client on the hub", "中枢上的客户端"),
    ("(command)", "The command line", "命令行"),
    ("(loopback)", "Someone at the hub", "本机用户"),
    ("(xiaozhi)", "A voice box", "小智音箱"),
    ("(home file)", "The home file", "家庭文件"),
];
