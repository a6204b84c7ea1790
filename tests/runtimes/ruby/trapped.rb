# Usage: trapped.rb COMPANY
# A signal arrives during the compaction between two calls, and its trap raises.
require "probe"
Stop = Class.new(StandardError)
Thread.new { sleep } unless ARGV.first == "alone"
trap("USR1") { raise Stop }

armed = false
TracePoint.trace(:call, :c_call) do |point|
  next unless armed && point.method_id == :verify_compaction_references

  armed = false
  Process.kill("USR1", Process.pid)
end

begin
  Probe.clock
  armed = true
  Probe.clock
  sleep 1
  puts "the exception was lost"
rescue Stop
  puts "ok"
end
