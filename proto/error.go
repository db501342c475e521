package proto

import "fmt"

// A ServerError is an exception that the server reported.
type ServerError struct {
	Code Code
	// Class is the exception's C++ class, such as "DB::Exception".
	Class   string
	Message string
	Stack   string
	// QueryID is that of the statement, or empty if a login was refused.
	QueryID string
	// Cause is the exception that led to this one. Only old servers send it.
	Cause *ServerError
}

func (e *ServerError) Error() string {
	if e.QueryID == "" {
		return e.Code.Error() + ": " + e.Message
	}
	return e.Code.Error() + ": " + e.Message + " (query id " + e.QueryID + ")"
}

// Unwrap returns the code, so that errors.Is can match it, and the cause.
func (e *ServerError) Unwrap() []error {
	if e.Cause == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.Cause}
}

// A Code is the number of a server error. It is an error itself, for errors.Is.
type Code int32

// The codes that programs most often act on.
const (
	CodeNoSuchColumn          Code = 16
	CodeBadArguments          Code = 36
	CodeUnknownFunction       Code = 46
	CodeUnknownIdentifier     Code = 47
	CodeTypeMismatch          Code = 53
	CodeTableAlreadyExists    Code = 57
	CodeUnknownTable          Code = 60
	CodeSyntaxError           Code = 62
	CodeUnknownDatabase       Code = 81
	CodeDatabaseAlreadyExists Code = 82
	CodeUnknownSetting        Code = 115
	CodeTimeoutExceeded       Code = 159
	CodeReadOnly              Code = 164
	CodeQuotaExceeded         Code = 201
	CodeTooManyQueries        Code = 202
	CodeSocketTimeout         Code = 209
	CodeNetworkError          Code = 210
	CodeQueryIDInUse          Code = 216
	CodeNoZooKeeper           Code = 225
	CodeAborted               Code = 236
	CodeMemoryLimitExceeded   Code = 241
	CodeTableIsReadOnly       Code = 242
	CodeTooManyParts          Code = 252
	CodeUnknownInsertStatus   Code = 319
	CodeQueryWasCancelled     Code = 394
	CodeSettingConstraint     Code = 452
	CodeUnknownParameter      Code = 456
	CodeViolatedConstraint    Code = 469
	CodeAccessDenied          Code = 497
	CodeAuthenticationFailed  Code = 516
	CodeServerOverloaded      Code = 745
	CodeConnectionLimit       Code = 749
	CodeKeeperException       Code = 999
)

var codeNames = map[Code]string{
	CodeNoSuchColumn:          "NO_SUCH_COLUMN_IN_TABLE",
	CodeBadArguments:          "BAD_ARGUMENTS",
	CodeUnknownFunction:       "UNKNOWN_FUNCTION",
	CodeUnknownIdentifier:     "UNKNOWN_IDENTIFIER",
	CodeTypeMismatch:          "TYPE_MISMATCH",
	CodeTableAlreadyExists:    "TABLE_ALREADY_EXISTS",
	CodeUnknownTable:          "UNKNOWN_TABLE",
	CodeSyntaxError:           "SYNTAX_ERROR",
	CodeUnknownDatabase:       "UNKNOWN_DATABASE",
	CodeDatabaseAlreadyExists: "DATABASE_ALREADY_EXISTS",
	CodeUnknownSetting:        "UNKNOWN_SETTING",
	CodeTimeoutExceeded:       "TIMEOUT_EXCEEDED",
	CodeReadOnly:              "READONLY",
	CodeQuotaExceeded:         "QUOTA_EXCEEDED",
	CodeTooManyQueries:        "TOO_MANY_SIMULTANEOUS_QUERIES",
	CodeSocketTimeout:         "SOCKET_TIMEOUT",
	CodeNetworkError:          "NETWORK_ERROR",
	CodeQueryIDInUse:          "QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING",
	CodeNoZooKeeper:           "NO_ZOOKEEPER",
	CodeAborted:               "ABORTED",
	CodeMemoryLimitExceeded:   "MEMORY_LIMIT_EXCEEDED",
	CodeTableIsReadOnly:       "TABLE_IS_READ_ONLY",
	CodeTooManyParts:          "TOO_MANY_PARTS",
	CodeUnknownInsertStatus:   "UNKNOWN_STATUS_OF_INSERT",
	CodeQueryWasCancelled:     "QUERY_WAS_CANCELLED",
	CodeSettingConstraint:     "SETTING_CONSTRAINT_VIOLATION",
	CodeUnknownParameter:      "UNKNOWN_QUERY_PARAMETER",
	CodeViolatedConstraint:    "VIOLATED_CONSTRAINT",
	CodeAccessDenied:          "ACCESS_DENIED",
	CodeAuthenticationFailed:  "AUTHENTICATION_FAILED",
	CodeServerOverloaded:      "SERVER_OVERLOADED",
	CodeConnectionLimit:       "TCP_CONNECTION_LIMIT_REACHED",
	CodeKeeperException:       "KEEPER_EXCEPTION",
}

// Name returns the server's name for one of the Code constants, and "" for other codes.
func (c Code) Name() string { return codeNames[c] }

func (c Code) Error() string {
	if name := c.Name(); name != "" {
		return fmt.Sprintf("ClickHouse error %d (%s)", int32(c), name)
	}
	return fmt.Sprintf("ClickHouse error %d", int32(c))
}
