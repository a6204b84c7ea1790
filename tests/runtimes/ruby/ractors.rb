Warning[:experimental] = false
require "probe"
Worker = Class.new(Ractor)
workers = Array.new(3) { |n| Worker.new(n) { |id| Array.new(3000) { |i| "#{id}:#{i}" }.size } }
sizes = workers.map { |worker| worker.respond_to?(:value) ? worker.value : worker.take }
puts sizes == [3000] * 3 ? "ok" : sizes.inspect
