require "probe"
RSpec.describe "a case" do
  it("is filler") { 3.times { |i| expect("filler #{i}").to eq("filler " + i.to_s) } }
end
