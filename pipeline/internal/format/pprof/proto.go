package pprof

// Field numbers from proto/profile.proto in pprof's sources, named by message and field.
const (
	profileSampleType        = 1
	profileSample            = 2
	profileMapping           = 3
	profileLocation          = 4
	profileFunction          = 5
	profileStringTable       = 6
	profileTimeNanos         = 9
	profilePeriodType        = 11
	profilePeriod            = 12
	profileComment           = 13
	profileDefaultSampleType = 14
	profileLastField         = 15

	valueTypeType = 1
	valueTypeUnit = 2

	sampleLocationIDs = 1
	sampleValues      = 2
	sampleLabel       = 3

	labelKey    = 1
	labelString = 2
	labelNumber = 3

	mappingID              = 1
	mappingStart           = 2
	mappingLimit           = 3
	mappingOffset          = 4
	mappingFilename        = 5
	mappingBuildID         = 6
	mappingHasFunctions    = 7
	mappingHasFilenames    = 8
	mappingHasLineNumbers  = 9
	mappingHasInlineFrames = 10

	locationID        = 1
	locationMappingID = 2
	locationAddress   = 3
	locationLine      = 4

	lineFunctionID = 1
	lineNumber     = 2

	functionID         = 1
	functionName       = 2
	functionSystemName = 3
	functionFilename   = 4
	functionStartLine  = 5
)

// The keys of our own comments, beside the notes of the ending. docs/formats.md describes them.
const (
	lengthKey  = "#emutrace-length"
	sampleKey  = "#emutrace-sample"
	programKey = "#emutrace-program"
	kernelKey  = "#emutrace-kernel"
)

// hidden begins a comment that pprof does not print.
const hidden = "#"

// inlinedMark is the system name of a function that is a frame although it is inlined.
const inlinedMark = "(inlined)"
