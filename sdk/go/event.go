package code

import "encoding/json"

// EventEnvelopeV1Version is the only version of [Event] that this package takes.
const EventEnvelopeV1Version = 1

// Event is what happened in a session. Type is an open set: keep or ignore those that you do not know.
type Event struct {
	Version  int             `json:"version"`
	Type     string          `json:"type"`
	Payload  json.RawMessage `json:"payload"`
	Metadata EventMetadata   `json:"metadata"`
}

// UnmarshalJSON refuses other versions of the envelope.
func (e *Event) UnmarshalJSON(data []byte) error {
	type envelope Event
	if err := json.Unmarshal(data, (*envelope)(e)); err != nil {
		return err
	}
	if e.Version != EventEnvelopeV1Version {
		return failure(CodeProtocolMismatch, "An event has version %d, not %d.", e.Version, EventEnvelopeV1Version)
	}
	return nil
}

// Decode unmarshals the payload.
func (e Event) Decode(payload any) error { return json.Unmarshal(e.Payload, payload) }

// Text gives the text of a text_delta, a reasoning_delta or an agent_end, and "" for an event that has none.
func (e Event) Text() string {
	var payload struct{ Text string }
	_ = e.Decode(&payload)
	return payload.Text
}

// unmarshalWithAliases reads an object in which some fields may have another key.
func unmarshalWithAliases(data []byte, value any, aliases map[string]string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for alias, name := range aliases {
		if field, ok := fields[alias]; ok {
			fields[name] = field
		}
	}
	renamed, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return json.Unmarshal(renamed, value)
}
