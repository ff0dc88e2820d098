-- Makes wrk cycle through precomputed requests. In the file, a line with its size precedes each.
---@type string[]
local requests = {}
---@type integer
local position = 0

---@param args string[]
function init(args)
    local file = assert(io.open(args[1], "rb"))
    for size in file:lines() do
        requests[#requests + 1] = file:read(tonumber(size))
    end
    position = math.floor(tonumber(args[2]) * #requests)
end

---@return string
function request()
    position = position % #requests + 1
    return requests[position]
end

---@param summary {requests: integer, duration: integer, errors: table<string, integer>}
---@param latency userdata
function done(summary, latency)
    local errors = summary.errors
    io.write(string.format(
        '{"operations":%d,"seconds":%f,"median_us":%d,"p99_us":%d,"errors":%d}\n',
        summary.requests, summary.duration / 1e6, latency:percentile(50), latency:percentile(99),
        errors.connect + errors.read + errors.write + errors.status))
end
