//! How commands ended.

use harmony_home::{Code, Command, Device, Failure, Intent};
use harmony_link::{Confirmation, Evidence, Outcome};

use super::Reply;

/// Beyond this many different results, those that went well are only counted.
const MOST_RESULTS: usize = 4;

/// One command, as it really ended.
pub struct Ended<'a> {
    pub device_id: &'a str,
    pub command: Option<&'a Command>,
    pub outcome: &'a Outcome,
}

/// The words before and after the names of the devices that it is true of.
#[derive(PartialEq)]
struct Frame(String, String);

impl<'a> Reply<'a> {
    /// `scene` is its name, where the commands were one scene.
    pub fn outcomes(&mut self, ended: &[Ended], scene: Option<&str>) {
        let is_plain = |it: &&Ended| matches!(it.outcome, Outcome::Confirmed(done) if !done.is_in_progress);
        let (done, others): (Vec<&Ended>, Vec<&Ended>) = ended.iter().partition(is_plain);
        let results = self.grouped(&done);
        let count = done.len();
        match scene.map(|name| self.scene_label(name)) {
            Some(name) if others.is_empty() => {
                self.say(format!("Ran the scene \"{name}\""), format!("已执行“{name}”"))
            }
            Some(name) => {
                let total = ended.len();
                self.say(
                    format!("Of the scene \"{name}\", {count} of {total} steps are done"),
                    format!("“{name}”的 {total} 步中完成了 {count} 步"),
                );
            }
            None if results.len() > MOST_RESULTS => {
                self.say(format!("{count} commands are done"), format!("已完成 {count} 项操作"))
            }
            None => self.say_each(results),
        }
        let is_hearsay = |it: &&&Ended| matches!(it.outcome, Outcome::Confirmed(done) if done.evidence == Evidence::Gateway);
        let hearsay: Vec<&str> = done.iter().filter(is_hearsay).map(|it| it.device_id).collect();
        if !hearsay.is_empty() {
            let names = self.names_of_ids(&hearsay);
            self.say(
                format!("For {names}, that is only the gateway's word"),
                format!("{names}的结果只是网关报告的"),
            );
        }
        let results = self.grouped(&others);
        self.say_each(results);
    }

    /// A call that was refused as a whole.
    pub fn refused(&mut self, failure: &Failure) {
        if failure.code == Code::NothingToUndo {
            return self.say("There is nothing that I can undo", "没有可以撤销的操作");
        }
        let [english, chinese] = failure.code.cause();
        self.say(format!("Nothing was done: {english}"), format!("没有执行：{chinese}"));
    }

    pub(super) fn scene_label(&self, name: &str) -> String {
        let aliases = self.situation.index.scenes.get(name).map_or(&[][..], |scene| &scene.aliases);
        harmony_home::on_one_line(super::label_in(self.language, name, aliases))
    }

    pub(super) fn names_of_ids(&self, ids: &[&str]) -> String {
        self.listed(ids.iter().map(|id| self.name_of_id(id)), [" and ", "和"])
    }

    fn grouped<'e>(&self, ended: &[&Ended<'e>]) -> Vec<(Frame, Vec<&'e str>)> {
        let mut groups: Vec<(Frame, Vec<&str>)> = Vec::new();
        for one in ended {
            let frame = self.frame(one);
            match groups.iter_mut().find(|(known, _)| *known == frame) {
                Some((_, ids)) => ids.push(one.device_id),
                None => groups.push((frame, vec![one.device_id])),
            }
        }
        groups
    }

    fn say_each(&mut self, groups: Vec<(Frame, Vec<&str>)>) {
        for (Frame(before, after), mut ids) in groups {
            ids.dedup();
            self.add(format!("{before}{}{after}", self.names_of_ids(&ids)));
        }
    }

    fn framed(&self, english: [&str; 2], chinese: [&str; 2]) -> Frame {
        let [before, after] = self.language.pick(english, chinese);
        Frame(before.to_owned(), after.to_owned())
    }

    fn frame(&self, ended: &Ended) -> Frame {
        let device = self.situation.index.catalog.get(ended.device_id);
        match ended.outcome {
            Outcome::Confirmed(done) if done.is_in_progress => {
                self.framed(["Still moving, and not there yet: ", ""], ["", "还在移动，尚未到位"])
            }
            Outcome::Confirmed(done) => match device.zip(ended.command) {
                Some((device, command)) => self.frame_of_done(device, command, done),
                None => self.framed(["Done: ", ""], ["", "已完成"]),
            },
            Outcome::Offline(_) => {
                self.framed(["Nothing was sent to ", ": offline"], ["", "不在线，没有执行"])
            }
            Outcome::Unknown { failure, .. } if failure.code == Code::Superseded => {
                self.framed(["A later command interrupted ", ""], ["", "被更新的指令打断了"])
            }
            Outcome::Unknown { may_still_run: true, .. } => self.framed(
                ["", " did not confirm, and may have done it or may still do it"],
                ["", "没有确认，可能已执行，也可能稍后才执行"],
            ),
            Outcome::Unknown { .. } => self.framed(
                ["", " did not confirm, and may or may not have done it"],
                ["", "没有确认，不确定是否已执行"],
            ),
            Outcome::Refused(failure) => {
                let [english, chinese] = failure.code.cause();
                self.framed(
                    ["Nothing was done to ", &format!(": {english}")],
                    ["", &format!("没有执行：{chinese}")],
                )
            }
        }
    }

    /// From the state that the device reported, and not from what was asked.
    fn frame_of_done(&self, device: &Device, command: &Command, done: &Confirmation) -> Frame {
        let state = &done.state;
        let fields: Vec<String> = match device.intent(command) {
            Intent::Set(values) => {
                values.into_iter().map(|(field, _)| field).filter(|it| it != "status").collect()
            }
            Intent::Adjust(field) => vec![field],
            Intent::Switch(is_on) => return self.frame_of_switch(device, is_on),
            Intent::Toggle => return self.frame_of_switch(device, device.is_on(state)),
            Intent::Stop => return self.framed(["Stopped ", ""], ["", "已停下"]),
            Intent::Act(action) => return self.frame_of_action(device, &action),
            Intent::Query => Vec::new(),
        };
        let told: Vec<(&String, &serde_json::Value)> =
            fields.iter().filter_map(|field| state.get_key_value(field)).collect();
        match told[..] {
            [] => self.framed(["Set ", ""], ["", "已设置好"]),
            [(field, value)] if field == "muted" && value == true => {
                self.framed(["Muted ", ""], ["", "已静音"])
            }
            [(field, _)] if field == "muted" => self.framed(["Unmuted ", ""], ["", "已取消静音"]),
            [(field, value)] => {
                let label = self.field_label(device, field);
                let label = label.trim_start_matches("set ").trim_start_matches("设定");
                let set = if value.is_number() { "已调到 " } else { "已设为" };
                let value = self.value(device, field, value);
                self.framed(
                    [&format!("Set the {label} of "), &format!(" to {value}")],
                    ["", &format!("的{label}{set}{value}")],
                )
            }
            _ => {
                let each: Vec<String> =
                    told.iter().map(|(field, value)| self.field(device, field, value)).collect();
                self.framed(
                    ["Set ", &format!(": {}", each.join(", "))],
                    ["", &format!("已调好：{}", each.join("，"))],
                )
            }
        }
    }

    fn frame_of_switch(&self, device: &Device, is_on: bool) -> Frame {
        let (english, chinese) = match (device.has_action("lock"), device.kind.travels(), is_on) {
            (true, _, true) => ("Unlocked ", "已解锁"),
            (true, _, false) => ("Locked ", "已上锁"),
            (_, true, true) => ("Opened ", "已打开"),
            (_, true, false) => ("Closed ", "已关上"),
            (.., true) => ("Turned on ", "已打开"),
            (.., false) => ("Turned off ", "已关闭"),
        };
        self.framed([english, ""], ["", chinese])
    }

    fn frame_of_action(&self, device: &Device, action: &str) -> Frame {
        match action {
            "play" => self.framed(["Resumed ", ""], ["", "已继续播放"]),
            "pause" => self.framed(["Paused ", ""], ["", "已暂停"]),
            "next" => self.framed(["Skipped ahead on ", ""], ["", "已切到下一首"]),
            "previous" => self.framed(["Went back on ", ""], ["", "已回到上一首"]),
            "start" | "run" | "activate" => self.framed(["Started ", ""], ["", "已启动"]),
            "dock" => self.framed(["Sent ", " to its dock"], ["已让", "回充"]),
            own => {
                let word =
                    harmony_home::on_one_line(self.language.action(Some(device.kind), own).unwrap_or(own));
                self.framed([&format!("Ran \"{word}\" on "), ""], ["", &format!("已执行“{word}”")])
            }
        }
    }
}
