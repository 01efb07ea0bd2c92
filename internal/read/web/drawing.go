package web

import (
	"fmt"
	"slices"
)

// A host is drawn in rows: its sockets, its cards with their partitions, and the XGMI links as arcs below.
const (
	cardWidth, cardPitch = 132, 142
	cardTop, cardHead    = 84, 62
	wholeHeight          = 64
	partitionHeight      = 23
)

type drawing struct {
	Width, Height int
	HasUnknown    bool
	Sockets       []socket
	Cards         []card
	Arcs          []arc
	Hives         []hive
}

type box struct{ X, Y, Width, Height int }

type socket struct {
	box
	NodeID      int
	Cores       *int
	MemoryBytes *int64
}

type card struct {
	box
	PCIAddress, Model, Processor, Mode string
	Firmware, VBIOS, Driver            string
	NUMANode, CUCount                  *int
	VRAMBytes                          *int64
	Hive                               *int // numbered from 1 on each host
	Busy                               *int // in a sample of the last minutes
	Partitions                         []partition
	Wire                               string // the path to its socket
}

type partition struct {
	box
	PCIAddress, State       string
	NodeID, Others          int // Others counts the jobs on it beyond the one that is named
	JobKey, JobID, UserName string
}

type link struct{ From, To, Bandwidth string }

type arc struct {
	link
	Path string
}

type hive struct {
	box
	Number, Cards int
}

// draw places cards, which come in order of NUMA node, hive and address. It returns nil if there are none.
func draw(sockets []socket, cards []card, partitions []partition, links []link) *drawing {
	if len(cards) == 0 {
		return nil
	}
	d := &drawing{Cards: slices.Clone(cards)}
	d.HasUnknown = slices.ContainsFunc(partitions, func(p partition) bool { return p.State == "unknown" })
	bottom := d.placeCards(partitions)
	d.placeSockets(sockets)
	d.Height = d.placeHives(d.placeArcs(links, bottom))
	return d
}

func (d *drawing) placeCards(partitions []partition) (bottom int) {
	height := wholeHeight
	for i := range d.Cards {
		c := &d.Cards[i]
		c.Partitions = slices.DeleteFunc(slices.Clone(partitions), func(p partition) bool { return p.PCIAddress != c.PCIAddress })
		height = max(height, len(c.Partitions)*partitionHeight)
	}
	for i := range d.Cards {
		c := &d.Cards[i]
		c.box = box{i * cardPitch, cardTop, cardWidth, cardHead + height + 4}
		for n, pitch := 0, height/max(len(c.Partitions), 1); n < len(c.Partitions); n++ {
			c.Partitions[n].box = box{6, cardHead + n*pitch, cardWidth - 12, pitch - 3}
		}
	}
	d.Width = len(d.Cards)*cardPitch - (cardPitch - cardWidth)
	return cardTop + cardHead + height + 4
}

// placeSockets spreads each socket over its cards. Those that have none go to the right.
func (d *drawing) placeSockets(sockets []socket) {
	for _, s := range sockets {
		s.box = box{Height: 48}
		for i := range d.Cards {
			if c := &d.Cards[i]; c.NUMANode != nil && *c.NUMANode == s.NodeID {
				if s.Width == 0 {
					s.X = c.X
				}
				s.Width, c.Wire = c.X+c.Width-s.X, fmt.Sprintf("M%d %dV%d", c.X+cardWidth/2, s.Height, cardTop)
			}
		}
		if s.Width == 0 {
			s.X, s.Width = d.Width+cardPitch-cardWidth, cardWidth
			d.Width += cardPitch
		}
		d.Sockets = append(d.Sockets, s)
	}
}

func (d *drawing) placeArcs(links []link, top int) (bottom int) {
	column := func(address string) int {
		return slices.IndexFunc(d.Cards, func(c card) bool { return c.PCIAddress == address })
	}
	bottom = top
	for _, l := range links {
		left, right := min(column(l.From), column(l.To)), max(column(l.From), column(l.To))
		// A longer link leaves nearer the card's middle and dips deeper, so that the links of one card do not cross.
		depth, inset := 6+80*(right-left)/len(d.Cards), 56-56*(right-left)/len(d.Cards)
		from, to := left*cardPitch+cardWidth/2+inset, right*cardPitch+cardWidth/2-inset
		d.Arcs = append(d.Arcs, arc{l, fmt.Sprintf("M%d %dA%d %d 0 0 0 %d %[2]d", from, top, (to-from)/2, depth, to)})
		bottom = max(bottom, top+depth)
	}
	return bottom
}

func (d *drawing) placeHives(top int) (bottom int) {
	bottom = top
	for number := 1; number <= len(d.Cards); number++ {
		for _, run := range stretches(len(d.Cards), func(i int) bool { return d.Cards[i].Hive != nil && *d.Cards[i].Hive == number }) {
			d.Hives = append(d.Hives, hive{box{run[0] * cardPitch, top + 8, (run[1]-run[0]-1)*cardPitch + cardWidth, 24}, number, run[1] - run[0]})
			bottom = top + 32
		}
	}
	return bottom
}
