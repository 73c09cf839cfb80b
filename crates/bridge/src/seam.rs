//! All that ArkTS may ask of a bridge, and all that it may be told. The N-API layer makes its
//! conversions and the typings from these two definitions, so neither side can drift.
//!
//! An object of the app's crosses as JSON, because a cyclic one would crash the conversion.

/// Text or binary data, as the app gave it.
pub type Bytes = Vec<u8>;

/// Defines an enum, and a macro `$replay` that hands the same definition to another macro.
macro_rules! shared_with_napi {
    ($replay:ident, $($definition:tt)*) => {
        $($definition)*

        #[macro_export]
        macro_rules! $replay {
            ($then:ident) => {
                $then! { $($definition)* }
            };
        }
    };
}

// Each is answered once, by `Replied` or `Failed`. A `handler` is the key of an ArkTS function.
shared_with_napi! {
    with_request_enum,
    pub enum Request {
        CallTool { name: String, arguments_json: String },
        HandleMessage { message: Bytes },
        EndMessages,
        ReportUnread { bytes: f64 },
        ReadResource { uri: String },
        ReadCards { language: String },
        ReadView { view_json: String, language: String },
        DescribeCommands { commands_json: String, language: String },
        WatchChanges,
        WatchHappenings,
        HappeningsHeard,
        WatchNotifications,
        SetApprover { handler: String },

        AddDevice { handler: String, device_json: String },
        ReportState { device_id: String, state_json: String },
        ReportEvent { device_id: String, name: String },
        ReportUnderWay { run: u32, state_json: String },
        RemoveDevice { device_id: String },

        AddTool { handler: String, tool_json: String },
        RemoveTool { name: String },
        AddResource { handler: String, resource_json: String },
        ResourceChanged { uri: String },
        RemoveResource { uri: String },
        AddPrompt { handler: String, prompt_json: String },
        RemovePrompt { name: String },

        Listen { options_json: String },
        StopListening,
        CreateToken { name: String, grant_json: String },
        ListTokens,
        RevokeToken { name: String },
        ConnectXiaozhi { options_json: String },
        DisconnectXiaozhi,

        AddBoard { board_id: String },
        RemoveBoard { board_id: String },
        KnownBoards,
        JoinStatus,

        ConfigureAssistant { options_json: String },
        Ask { reader: u32, text: Bytes, room: Option<String> },
        CancelAsk,
        ForgetConversation,
        Recognize { sample_rate: f64, pcm: Bytes },
        Synthesize { text: Bytes },

        // These let the tests see what a bug would do. Only a debug build obeys them.
        DebugPanic { text: String },
        DebugStopLink,
    }
}

// `Stopped` is the last. It says why the bridge stopped or never started; open requests fail with it.
shared_with_napi! {
    with_message_enum,
    pub enum Message {
        Started,
        Replied { request: u32, text: String },
        Failed { request: u32, code: &'static str, message: String },
        Stopped { code: &'static str, message: String },

        // An MCP message that the server starts.
        Pushed { text: String },
        HomeChanged,
        // No more come until `HappeningsHeard`.
        Happened { happenings_json: String },
        Notified { notification_json: String },
        XiaozhiChanged { status_json: String },
        // The model's next words, for the `Ask` that named this reader.
        Words { reader: u32, text: String },

        // Run the handler if `may_begin` allows it, and then give its result.
        RunHandler { run: u32, handler: String, argument_json: String },
        // Nobody waits for that result any more.
        Withdrawn { run: u32 },
    }
}
