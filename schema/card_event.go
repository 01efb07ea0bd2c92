package schema

// CardEvent is something that amdgpu wrote to the kernel's log. No other text of the log is sent.
type CardEvent struct {
	Sequence int64 `col:"sequence"` // of its first record, which names it within a boot
	AtNS     int64 `col:"at_ns"`    // the uptime at which it was logged
	// Event is one of the constants below; reset_succeeded or reset_failed; or correctable_errors,
	// uncorrectable_errors or deferred_errors.
	Event      string  `col:"event"`
	Domain     *uint32 `col:"domain"` // with LocationID, the card; nil if the driver named none
	LocationID *uint32 `col:"location_id"`
	LoggedPID  *int32  `col:"logged_pid"`
	Part       *string `col:"part"`    // the hub, ring or block, in the driver's word
	Address    *string `col:"address"` // of the page, as 0x7f3a1c200000
	Count      *int64  `col:"count"`
}

// Kind implements Record.
func (CardEvent) Kind() string { return "card_event" }

// Some values of CardEvent.Event.
const (
	PageFault      = "page_fault"
	RetryPageFault = "retry_page_fault" // the card tries again, so the process may live
	RingTimeout    = "ring_timeout"
	ResetBegan     = "reset_began"
	FatalError     = "fatal_error"
	RecordsLost    = "records_lost" // the kernel overwrote Count records before they were read
	EventsLeftOut  = "events_left_out"
)

// CardLinks is the state of a card's links to one bus. It is sent when it changes.
type CardLinks struct {
	Domain     uint32 `col:"domain"`
	LocationID uint32 `col:"location_id"`
	// Bus is xgmi, or pcie. An idle card may narrow its PCIe link, so that is read only while the card is busy.
	Bus  string `col:"bus"`
	Up   int16  `col:"up"`   // links, or lanes
	Down *int16 `col:"down"` // nil for PCIe
}

// Kind implements Record.
func (CardLinks) Kind() string { return "card_links" }
