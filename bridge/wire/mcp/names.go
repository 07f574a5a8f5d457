package mcp

// Requests that a client sends.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	ListTools     = "tools/list"
	CallTool      = "tools/call"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	Listen        = "subscriptions/listen"
	Complete      = "completion/complete"
	SetLogLevel   = "logging/setLevel"
	GetTask       = "tasks/get"
	TaskResult    = "tasks/result"
	UpdateTask    = "tasks/update"
	CancelTask    = "tasks/cancel"
	ListTasks     = "tasks/list"
)

// The Skills extension, and its requests.
const (
	SkillsExtension = "io.modelcontextprotocol/skills"
	ListSkills      = "skills/list"
	GetSkill        = "skills/get"
	ReadDirectory   = "resources/directory/read"
)

// Questions that a server asks.
const (
	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"
)

// Notifications.
const (
	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	LogMessage       = "notifications/message"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
	RootsChanged     = "notifications/roots/list_changed"
	Acknowledged     = "notifications/subscriptions/acknowledged"
	TaskStatus       = "notifications/tasks/status"
	TaskChanged      = "notifications/tasks"
	ElicitationDone  = "notifications/elicitation/complete"
)

// Keys of _meta, and the name of the tasks extension.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
	MetaProgress     = "progressToken"
	TasksExtension   = "io.modelcontextprotocol/tasks"
)

// Error codes of MCP, and the two that the bridge adds.
const (
	CodeResourceNotFound    = -32002
	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedRevision = -32022
	CodeURLElicitation      = -32042
	CodeUnauthorized        = -32001
	CodeRateLimited         = -32429
)
