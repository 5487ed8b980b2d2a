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
	profileDefaultSampleType = 14

	valueTypeType = 1
	valueTypeUnit = 2

	sampleLocationIDs = 1
	sampleValues      = 2
	sampleLabel       = 3

	labelKey    = 1
	labelString = 2
	labelNumber = 3

	mappingID              = 1
	mappingHasFunctions    = 7
	mappingHasFilenames    = 8
	mappingHasLineNumbers  = 9
	mappingHasInlineFrames = 10

	locationID        = 1
	locationMappingID = 2
	locationLine      = 4

	lineFunctionID = 1
	lineNumber     = 2

	functionID        = 1
	functionName      = 2
	functionFilename  = 4
	functionStartLine = 5
)
